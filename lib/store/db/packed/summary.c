#include "lib/store/db/packed/summary.h"

#include <stdlib.h>

#define BUCKETS_PER_AGE 16

/* Limits of the format, which must outlast those of the program. */
#define MOST_FIELDS 255
#define MOST_TEXT_BYTES 255

/* Smaller numbers cost less than a reference to them. */
#define LEAST_REMEMBERED 4096

const struct db_table summary_table = {"job_summaries", SUMMARY_KEY ", " SUMMARY_COLUMNS,
                                       SUMMARY_KEY, NULL};

void summary_begin(struct summary *summary)
{
    rollup_row_begin(&summary->rollup, &kind_job);
    memset((void *)summary->rollup.texts, 0, sizeof summary->rollup.texts);
    memset(&summary->buckets, 0, sizeof summary->buckets);
    memset(&summary->texts, 0, sizeof summary->texts);
}

void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < summary->texts.count; i++)
        free(summary->texts.items[i]);
    free((void *)summary->texts.items);
    free(summary->buckets.items);
}

int64_t summary_slot(int64_t at, int64_t began)
{
    int64_t width = SECOND_MS / 2;

    while (2 * width * BUCKETS_PER_AGE <= at - began)
        width *= 2;
    return number_floor(at, width);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

struct coder {
    struct bits bits;
    struct summary *summary;
    int64_t
        unit; /* divides the amount and weight of each mean: it is the epoch, if that is exact */
    int64_t remembered[2 * RECORD_MAX_FIELDS];
    int64_t remembered_count;
};

/* Many repeat an earlier one, as a total does its sum. Bytes are often whole pages. */
static int64_t code_number(struct coder *coder, int64_t value, int64_t limit)
{
    struct bits *bits = &coder->bits;
    const int64_t count = coder->remembered_count;
    int64_t index = 0;

    if (limit <= INT16_MAX)
        return bits_up_to(bits, value, limit);
    if (!bits_flag(bits, value >= LEAST_REMEMBERED))
        return bits_up_to(bits, value, LEAST_REMEMBERED - 1);
    while (index < count && coder->remembered[index] != value)
        index++;
    if (bits_flag(bits, index < count) && bits_expect(bits, count > 0))
        return coder->remembered[bits_up_to(bits, index, count - 1)];

    const int shift = bits_flag(bits, value % 4096 == 0) ? 12 : 0;
    value = bits_up_to(bits, value >> shift, limit >> shift) << shift;
    return coder->remembered[coder->remembered_count++] = value;
}

static void code_additive(struct coder *coder, const struct field *field, struct rollup_value *of)
{
    const int64_t covered = coder->summary->rollup.covered_ms;
    struct bits *bits = &coder->bits;

    if (bits_flag(bits, of->weight != covered || of->is_too_great)) {
        of->weight = bits_up_to(bits, of->weight, INT64_MAX);
        of->is_too_great = bits_flag(bits, of->is_too_great);
    } else {
        of->weight = covered;
    }
    if (of->is_too_great)
        return;
    if (field->rollup == ROLLUP_SUM) {
        of->amount = code_number(coder, (int64_t)of->amount, INT64_MAX);
    } else if (bits_expect(bits, of->weight > 0)) {
        const int64_t mean = code_number(coder, (int64_t)(of->amount / of->weight), field->limit);
        const int64_t rest = code_number(coder, (int64_t)(of->amount % of->weight) / coder->unit,
                                         (of->weight - 1) / coder->unit);

        of->amount = (wide_int)mean * of->weight + (wide_int)rest * coder->unit;
    }
}

static void code_field(struct coder *coder, size_t index)
{
    struct rollup_row *rollup = &coder->summary->rollup;
    const struct field *field = &kind_job.fields[index];
    struct rollup_value *of = &rollup->of[index];
    struct bits *bits = &coder->bits;

    if (field->need == FIELD_KEY || !(of->is_set = bits_flag(bits, of->is_set)))
        return;
    if (field->rollup == ROLLUP_SUM || field->rollup == ROLLUP_MEAN) {
        code_additive(coder, field, of);
        return;
    }
    if (field->rollup == ROLLUP_NONE || field->rollup == ROLLUP_NEWEST)
        of->weight = bits_near(bits, of->weight, 2 * rollup->last_at, &(int){0});
    if (field->is_text) {
        rollup->texts[index] = bits_text(bits, rollup->texts[index], MOST_TEXT_BYTES);
        if (bits->is_unpacking)
            VECTOR_PUSH(&coder->summary->texts, (char *)rollup->texts[index]);
    } else if (field->type == FIELD_TIME) {
        of->amount = bits_near(bits, (int64_t)of->amount, rollup->first_at, &(int){17});
        bits_expect(bits, of->amount >= 0 && of->amount <= TIME_MAX_MS);
    } else {
        of->amount = code_number(coder, (int64_t)of->amount, field->limit);
    }
}

static int64_t find_unit(const struct rollup_row *rollup)
{
    int64_t unit = 0;

    for (size_t i = 0; i < kind_job.field_count; i++) {
        const struct rollup_value *of = &rollup->of[i];

        if (kind_job.fields[i].rollup == ROLLUP_MEAN && of->is_set && !of->is_too_great) {
            unit = common_divisor(of->weight, unit);
            unit = common_divisor(unit, (int64_t)(of->amount % unit));
        }
    }
    return number_max(unit, 1);
}

static void code_rollup(struct coder *coder)
{
    struct rollup_row *rollup = &coder->summary->rollup;
    struct bits *bits = &coder->bits;
    const size_t count = (size_t)bits_up_to(bits, JOB_FIELD_COUNT, MOST_FIELDS);
    const int64_t length = bits_up_to(bits, rollup->last_at - rollup->first_at, rollup->last_at);

    rollup->first_at = rollup->last_at - length;
    rollup->samples = bits_up_to(bits, rollup->samples, INT64_MAX);
    rollup->covered_ms = bits_near(bits, rollup->covered_ms, length, &(int){17});
    coder->unit = 1 + bits_up_to(bits, find_unit(rollup) - 1, INT64_MAX - 1);
    bits_expect(bits, count <= JOB_FIELD_COUNT && rollup->covered_ms >= 0);
    for (size_t i = 0; i < count && !bits->is_damaged; i++)
        code_field(coder, i);
}

/* What the next bucket is expected from: the one before it, and the lengths for bits_near. */
struct forecast {
    struct summary_bucket last;
    int64_t unit;
    int series[SERIES_COUNT]; /* those that have any value, in the packed order */
    bool is_level[SERIES_COUNT];
    int count;
    int parts_length;
    int amount_length[SERIES_COUNT];
};

/* A series is named by its field, since its own number can change. */
static void code_series(struct coder *coder, struct forecast *forecast)
{
    const struct summary *summary = coder->summary;
    struct bits *bits = &coder->bits;

    for (int series = 0; series < SERIES_COUNT; series++) {
        size_t i = 0;

        while (i < summary->buckets.count && summary->buckets.items[i].ms[series] == 0)
            i++;
        if (i < summary->buckets.count)
            forecast->series[forecast->count++] = series;
    }
    forecast->count = (int)bits_up_to(bits, forecast->count, MOST_FIELDS);
    if (!bits_expect(bits, forecast->count <= SERIES_COUNT))
        return;
    for (int *series = forecast->series; series < forecast->series + forecast->count; series++) {
        const int64_t field = bits_up_to(bits, job_metric_of(*series)->series.field, MOST_FIELDS);
        const struct job_metric *metric = job_metrics;

        while (metric->key != NULL && (metric->series.key == NULL || metric->series.field != field))
            metric++;
        if (!bits_expect(bits, metric->key != NULL))
            return;
        *series = (int)metric->series.id;
        forecast->is_level[*series] =
            kind_job.fields[field].rollup != ROLLUP_SUM && metric->style != STYLE_BYTES;
    }
}

/* The greatest divisor of its length and of each level's amount, which is a multiple of spans. */
static int64_t find_bucket_unit(const struct forecast *forecast,
                                const struct summary_bucket *bucket)
{
    int64_t unit = number_max(bucket->until - bucket->since, 1);

    for (int series = 0; series < SERIES_COUNT; series++) {
        if (forecast->is_level[series])
            unit = common_divisor(bucket->amount[series], unit);
    }
    return unit % forecast->unit == 0 && unit / forecast->unit < 16 && forecast->unit >= SECOND_MS
               ? forecast->unit
               : unit;
}

static void code_length(struct bits *bits, struct forecast *forecast, struct summary_bucket *bucket,
                        int64_t *length)
{
    const int64_t unit = bits->is_unpacking ? 1 : find_bucket_unit(forecast, bucket);
    const int64_t last_length = forecast->last.until - forecast->last.since;

    if (bits_flag(bits, unit != forecast->unit))
        forecast->unit = bits_up_to(bits, unit, TIME_MAX_MS);
    if (!bits_expect(bits, forecast->unit > 0))
        return;

    const int64_t parts =
        bits_near(bits, *length / unit, last_length / forecast->unit, &forecast->parts_length);
    if (bits_expect(bits, parts > 0 && parts <= TIME_MAX_MS / forecast->unit))
        *length = parts * forecast->unit;
}

/* A regular bucket follows the one before it, and has that one's series for all of its length. */
static void code_times(struct coder *coder, struct forecast *forecast,
                       struct summary_bucket *bucket)
{
    const int64_t began = (int64_t)coder->summary->rollup.of[JOB_BEGAN].amount;
    const struct summary_bucket *last = &forecast->last;
    struct bits *bits = &coder->bits;
    int64_t length = bucket->until - bucket->since;

    code_length(bits, forecast, bucket, &length);

    bool is_regular =
        bucket->since == last->until && bucket->slot == summary_slot(bucket->until, began);
    for (int i = 0; i < forecast->count; i++)
        is_regular &=
            bucket->ms[forecast->series[i]] == (last->ms[forecast->series[i]] ? length : 0);
    is_regular = bits_flag(bits, is_regular);

    bucket->since =
        is_regular ? last->until : bits_near(bits, bucket->since, last->until, &(int){0});
    if (!bits_expect(bits, bucket->since >= 0 && bucket->since <= TIME_MAX_MS - length))
        return;
    bucket->until = bucket->since + length;

    const int64_t slot = summary_slot(bucket->until, began);
    bucket->slot = is_regular ? slot : bits_near(bits, bucket->slot, slot, &(int){0});
    for (int i = 0; i < forecast->count; i++) {
        int64_t *ms = &bucket->ms[forecast->series[i]];

        if (is_regular ? last->ms[forecast->series[i]] > 0 : bits_flag(bits, *ms > 0))
            *ms = is_regular ? length : bits_near(bits, *ms, length, &(int){0});
        bits_expect(bits, *ms >= 0);
    }
}

static int64_t at_same_rate(int64_t amount, int64_t ms, int64_t new_ms)
{
    const wide_int scaled = ms == new_ms || ms == 0 ? amount : (wide_int)amount * new_ms / ms;

    return scaled < PROFILE_AMOUNT_MAX ? (int64_t)scaled : PROFILE_AMOUNT_MAX;
}

static void code_amounts(struct bits *bits, struct forecast *forecast,
                         struct summary_bucket *bucket)
{
    for (int i = 0; i < forecast->count && !bits->is_damaged; i++) {
        const int series = forecast->series[i];
        const int64_t unit = forecast->is_level[series] ? forecast->unit : 1;

        if (bucket->ms[series] == 0)
            continue;

        const int64_t expected = at_same_rate(forecast->last.amount[series],
                                              forecast->last.ms[series], bucket->ms[series]);
        const int64_t units = bits_near(bits, bucket->amount[series] / unit, expected / unit,
                                        &forecast->amount_length[series]);
        if (bits_expect(bits, units >= 0 && units <= PROFILE_AMOUNT_MAX / unit))
            bucket->amount[series] = units * unit;
    }
}

static void code_profile(struct coder *coder)
{
    struct summary *summary = coder->summary;
    struct bits *bits = &coder->bits;
    const size_t count = (size_t)bits_up_to(bits, (int64_t)summary->buckets.count, INT64_MAX);
    struct forecast forecast = {.unit = coder->unit};

    forecast.last.since = forecast.last.until = (int64_t)summary->rollup.of[JOB_BEGAN].amount;
    code_series(coder, &forecast);
    for (int series = 0; series < SERIES_COUNT; series++) {
        forecast.last.ms[series] = 1;
        forecast.amount_length[series] = forecast.is_level[series] ? 12 : 30;
    }
    for (size_t i = 0; i < count && !bits->is_damaged; i++) {
        if (bits->is_unpacking)
            VECTOR_PUSH(&summary->buckets, (struct summary_bucket){0});
        code_times(coder, &forecast, &summary->buckets.items[i]);
        code_amounts(bits, &forecast, &summary->buckets.items[i]);
        forecast.last = summary->buckets.items[i];
    }
}

bool summary_read(struct db *db, struct db_rows *rows, int column, enum summary_part part,
                  struct summary *summary)
{
    const int64_t last_at = db_number(rows, column);
    size_t size;
    const void *bytes = db_blob(rows, column + 1, &size);
    struct coder coder = {bits_unpack(bytes, size), .summary = summary};

    summary_begin(summary);
    summary->rollup.first_at = summary->rollup.last_at = last_at;
    if (bits_expect(&coder.bits, last_at >= 0 && last_at <= TIME_MAX_MS))
        code_rollup(&coder);
    if (part == SUMMARY_WHOLE && !coder.bits.is_damaged)
        code_profile(&coder);
    if (coder.bits.is_damaged) {
        summary_free(summary);
        bits_report(db, summary_table.name);
    }
    return !coder.bits.is_damaged;
}

void summary_write(struct summary *summary, int64_t job, int64_t host, int64_t incarnation,
                   struct db_bulk *bulk)
{
    struct coder coder = {.summary = summary};

    rollup_row_saturate(&summary->rollup);
    code_rollup(&coder);
    code_profile(&coder);
    db_bulk_add(bulk, WITH(NUMBER(job), NUMBER(host), NUMBER(incarnation),
                           NUMBER(summary->rollup.last_at), bits_finish(&coder.bits, bulk)));
}
