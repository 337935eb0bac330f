#include "lib/store/db/packed/series.h"

#include <stdlib.h>

#include "lib/base/text.h"

#define MOST_TEXT_BYTES 255

void series_add(struct series *series, const struct record *sample)
{
    struct series_sample added = {sample->at, .machine = record_get_text(sample, TASKS_MACHINE)};

    for (int field = 0; field <= SERIES_LAST_FIELD; field++)
        added.values[field] = field != TASKS_MACHINE ? record_get(sample, field) : 0;
    VECTOR_PUSH(&series->samples, added);
}

static void code_machine(struct bits *bits, struct series *series, struct series_sample *sample)
{
    if (!bits_flag(bits, sample->machine != NULL)) {
        sample->machine = NULL;
        return;
    }
    sample->machine = bits_text(bits, sample->machine, MOST_TEXT_BYTES);
    if (bits->is_unpacking)
        VECTOR_PUSH(&series->texts, (char *)sample->machine);
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || strcmp(text_or_empty(a), text_or_empty(b)) == 0;
}

/* A count that only grows is packed as its change. */
static int64_t code_value(struct bits *bits, int field, int64_t value, int64_t last)
{
    if (!bits_flag(bits, value != last))
        return last;
    if (field == TASKS_COMPLETED || field == TASKS_FAILED)
        value = bits_near(bits, value, last, &(int){2});
    else
        value = bits_flag(bits, value == ABSENT) ? ABSENT : bits_up_to(bits, value, INT64_MAX);
    bits_expect(bits, value >= 0 || value == ABSENT);
    return value;
}

static void code(struct bits *bits, struct series *series, int64_t hour)
{
    const size_t count = (size_t)bits_up_to(bits, (int64_t)series->samples.count, INT16_MAX);
    struct series_sample last = {.at = hour};
    int64_t step = 0;
    int length = 0;

    for (size_t i = 0; i < count && !bits->is_damaged; i++) {
        if (bits->is_unpacking)
            VECTOR_PUSH(&series->samples, last);

        struct series_sample *sample = &series->samples.items[i];
        step = bits_near(bits, sample->at - last.at, step, &length);
        if (!bits_expect(bits, step >= 0 && step < hour + HOUR_MS - last.at))
            return;
        sample->at = last.at + step;
        sample->repeats = bits_flag(
            bits, bits->is_unpacking || (i > 0 && is_same_text(sample->machine, last.machine) &&
                                         !memcmp(sample->values, last.values, sizeof last.values)));
        if (!sample->repeats && bits_flag(bits, !is_same_text(sample->machine, last.machine)))
            code_machine(bits, series, sample);
        for (int field = 0; !sample->repeats && field <= SERIES_LAST_FIELD; field++)
            sample->values[field] =
                code_value(bits, field, sample->values[field], last.values[field]);
        last = *sample;
    }
}

bool series_read(struct db *db, struct db_rows *rows, int column, int64_t hour,
                 struct series *series)
{
    size_t size;
    const void *bytes = db_blob(rows, column, &size);
    struct bits bits = bits_unpack(bytes, size);

    if (bytes == NULL)
        return false;
    code(&bits, series, hour);
    if (bits.is_damaged)
        bits_report(db, "tasks_hours");
    return !bits.is_damaged;
}

static int compare_samples(const void *left, const void *right)
{
    const struct series_sample *a = left;
    const struct series_sample *b = right;

    return a->at != b->at ? number_compare(a->at, b->at)
                          : number_compare(a->values[TASKS_PUBLISHED], b->values[TASKS_PUBLISHED]);
}

struct value series_pack(struct series *series, int64_t hour, struct db_bulk *bulk)
{
    struct bits bits = {0};

    VECTOR_SORT(&series->samples, compare_samples);
    code(&bits, series, hour);
    return bits_finish(&bits, bulk);
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->texts.count; i++)
        free(series->texts.items[i]);
    free((void *)series->texts.items);
    free(series->samples.items);
    *series = (struct series){0};
}
