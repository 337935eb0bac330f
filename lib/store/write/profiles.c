#include "lib/store/write/profiles.h"

#include <stdlib.h>

#include "lib/store/read/profiles.h"

#define BUCKETS_PER_AGE 16
#define QUOTED(number) #number
#define TEXT_OF(macro) QUOTED(macro)
#define MAX_TEXT TEXT_OF(PROFILE_AMOUNT_MAX)

/* The bucket that a line falls in depends on that line alone, and so not on the order of lines. */
static int64_t find_slot(const struct record *job)
{
    const int64_t age = job->at - record_get(job, JOB_BEGAN);
    int64_t width = SECOND_MS / 2;

    while (2 * width * BUCKETS_PER_AGE <= age)
        width *= 2;
    return number_floor(job->at, width);
}

static int compare_slots(const void *left, const void *right)
{
    return number_compare(find_slot(*(const struct record *const *)left),
                          find_slot(*(const struct record *const *)right));
}

enum { SINCE = 4, UNTIL, FIRST_SERIES };

static void add_line(struct value *row, const struct record *job)
{
    if (job->span <= 0 || job->span > job->at)
        return;
    row[SINCE].number = number_min(row[SINCE].number, job->at - job->span);
    row[UNTIL].number = number_max(row[UNTIL].number, job->at);
    for (int series = 0; series < SERIES_COUNT; series++) {
        const struct job_metric *metric = job_metric_of(series);
        const int64_t amount = profiles_amount(job, metric);
        struct value *pair = &row[FIRST_SERIES + 2 * series];

        if (amount != ABSENT && (record_is_uncounted(job, metric->series.field) ||
                                 record_is_uncounted(job, metric->series.addend))) {
            pair[0].number = number_min(pair[0].number + amount, PROFILE_AMOUNT_MAX);
            pair[1].number += job->span;
        }
    }
}

void profiles_gather(int64_t host, const struct record **lines, size_t count,
                     struct db_bulk *buckets)
{
    memory_sort((void *)lines, count, sizeof(struct record *), compare_slots);
    for (size_t i = 0; i < count;) {
        const int64_t slot = find_slot(lines[i]);
        struct value row[FIRST_SERIES + 2 * SERIES_COUNT] = {
            NUMBER(record_get(lines[i], JOB_JOB)), NUMBER(host),
            NUMBER(record_get(lines[i], JOB_INCARNATION)), NUMBER(slot), NUMBER(NEVER)};

        for (; i < count && find_slot(lines[i]) == slot; i++)
            add_line(row, lines[i]);
        if (row[SINCE].number != NEVER)
            db_bulk_add(buckets, (struct db_arguments){row, COUNT_OF(row)});
    }
}

void profiles_write(struct db *db, struct db_bulk *buckets)
{
    char *columns = tables_profile_columns(", @, @_ms");
    char *values = tables_profile_columns(", ?, ?");
    char *merges = tables_profile_columns(", @ = min(old.@ + excluded.@, " MAX_TEXT "),"
                                          " @_ms = old.@_ms + excluded.@_ms");
    char *sql = memory_printf(
        "INSERT INTO job_profiles AS old (job, host, incarnation, slot, since, until%s)"
        " VALUES (?, ?, ?, ?, ?, ?%s) ON CONFLICT (job, host, incarnation, slot) DO UPDATE SET"
        " since = min(old.since, excluded.since), until = max(old.until, excluded.until)%s",
        columns, values, merges);

    db_run_each(db, db_keep(db, sql), buckets);
    free(columns);
    free(values);
    free(merges);
}
