#include "lib/store/db/job_row.h"

#include <math.h>

struct column {
    const char *type;
    int64_t unit;
};

#define COLUMN(constant, name, type, unit) {type, JOB_ROW_##unit},
static const struct column columns[ROW_NUMBER_COUNT] = {JOB_ROW_NUMBERS(COLUMN)};

struct job_row job_row_empty(void)
{
    struct job_row row = {0};

    for (int i = 0; i < ROW_NUMBER_COUNT; i++)
        row.of[i] = ABSENT;
    return row;
}

int64_t job_row_unit(enum job_row_number number)
{
    return columns[number].unit;
}

double job_row_get(const struct job_row *row, enum job_row_number number)
{
    return row->of[number] != ABSENT ? (double)row->of[number] / (double)columns[number].unit : NAN;
}

void job_row_set(struct job_row *row, enum job_row_number number, double value)
{
    const struct column *column = &columns[number];
    /* Cut off and not rounded, since a value that is rounded twice can show wrong. */
    const double stored = value * (double)column->unit + (column->unit == 1 ? 0.5 : 1e-6);

    row->of[number] = stored >= 0 && stored < (strcmp(column->type, "INT") == 0 ? 0x1p31 : 0x1p63)
                          ? (int64_t)stored
                          : ABSENT;
}
