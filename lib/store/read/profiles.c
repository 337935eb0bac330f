#include "lib/store/read/profiles.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/db/lookups.h"
#include "lib/store/read/reliance.h"
#include "lib/store/read/samples.h"

/* Bytes times milliseconds are shifted right by this much, so that they fit. */
static int shift_of(const struct job_metric *metric)
{
    return metric->style == STYLE_BYTES ? 16 : 0;
}

int64_t profiles_amount(const struct record *job, const struct job_metric *metric)
{
    const int64_t first = record_get(job, metric->series.field);
    const int64_t second = metric->series.addend != 0 ? record_get(job, metric->series.addend) : 0;
    wide_int amount = (wide_int)first + second;

    if (first == ABSENT || second == ABSENT || job->span <= 0 || job->span > job->at)
        return ABSENT;
    if (kind_job.fields[metric->series.field].rollup != ROLLUP_SUM)
        amount = amount * job->span >> shift_of(metric);
    return amount < PROFILE_AMOUNT_MAX ? (int64_t)amount : PROFILE_AMOUNT_MAX;
}

static void set_level(struct profile_bucket *bucket, enum series_id series, int64_t amount,
                      int64_t ms)
{
    const struct job_metric *metric = job_metric_of(series);
    const struct field *field = &kind_job.fields[metric->series.field];
    const int64_t scale = field->rollup == ROLLUP_SUM ? SECOND_MS : INT64_C(1) << shift_of(metric);

    bucket->ms[series] = amount == ABSENT || amount == PROFILE_AMOUNT_MAX ? 0 : ms;
    if (bucket->ms[series] > 0)
        bucket->level[series] = (double)amount * (double)scale * metric->series.factor /
                                (double)ms / (double)number_scale(field->decimals);
}

/* It is empty if there is none. */
static void read_summary(struct db *db, const struct profile_choice *choice,
                         struct summary *summary)
{
    struct db_rows *rows =
        db_lookup(db, "SELECT " SUMMARY_COLUMNS " FROM job_summaries WHERE " SUMMARY_HAS_KEY,
                  WITH(NUMBER(choice->job), NUMBER(choice->host), NUMBER(choice->incarnation)));

    if (!db_next(rows) || !summary_read(db, rows, 0, SUMMARY_WHOLE, summary))
        summary_begin(summary);
    db_stop(rows);
}

void profiles_visit(struct store *store, const struct profile_choice *choice, bucket_visitor *visit,
                    void *context)
{
    struct summary summary;

    read_summary(store->db, choice, &summary);
    for (size_t i = 0; i < summary.buckets.count; i++) {
        const struct summary_bucket *stored = &summary.buckets.items[i];
        struct profile_bucket bucket = {.since = stored->since, .until = stored->until};

        for (int series = 0; series < SERIES_COUNT; series++)
            set_level(&bucket, series, stored->amount[series], stored->ms[series]);
        visit(context, &bucket);
    }
    summary_free(&summary);
}

struct profile_bucket profiles_bucket_of_line(const struct record *job)
{
    struct profile_bucket bucket = {.since = job->at - job->span, .until = job->at};

    for (int series = 0; series < SERIES_COUNT; series++)
        set_level(&bucket, series, profiles_amount(job, job_metric_of(series)), job->span);
    return bucket;
}

struct sample_search {
    const struct profile_choice *choice;
    bucket_visitor *visit;
    void *context;
};

static bool pass_sample(void *context, int64_t host, const struct record *job)
{
    const struct sample_search *search = context;

    (void)host;
    if (record_get(job, JOB_JOB) != search->choice->job ||
        record_get(job, JOB_INCARNATION) != search->choice->incarnation || job->span <= 0)
        return true;

    const struct profile_bucket bucket = profiles_bucket_of_line(job);
    search->visit(search->context, &bucket);
    return true;
}

void profiles_visit_samples(struct store *store, const struct profile_choice *choice, int64_t from,
                            int64_t to, bucket_visitor *visit, void *context)
{
    int fields[2 + 2 * SERIES_COUNT] = {JOB_JOB, JOB_INCARNATION};
    size_t count = 2;

    for (int series = 0; series < SERIES_COUNT; series++) {
        const struct metric_series *source = &job_metric_of(series)->series;

        fields[count++] = source->field;
        if (source->addend != 0)
            fields[count++] = source->addend;
    }
    samples_visit(store, &(struct sample_choice){&kind_job, fields, count, choice->host, from, to},
                  pass_sample, &(struct sample_search){choice, visit, context});
}

struct range {
    int64_t since;
    int64_t until;
};

typedef VECTOR(struct range) ranges;

static int compare_starts(const void *left, const void *right)
{
    return number_compare(((const struct summary_bucket *)left)->since,
                          ((const struct summary_bucket *)right)->since);
}

/* The buckets' time ranges, merged where they touch. Free the items. */
static ranges read_ranges(struct store *store, const struct profile_choice *choice)
{
    struct summary summary;
    ranges found = {0};

    read_summary(store->db, choice, &summary);
    VECTOR_SORT(&summary.buckets, compare_starts);
    for (size_t i = 0; i < summary.buckets.count; i++) {
        const struct range next = {summary.buckets.items[i].since, summary.buckets.items[i].until};
        struct range *last = found.count > 0 ? &found.items[found.count - 1] : NULL;

        /* A sample's date and its span are not read at quite the same moment. */
        if (last != NULL && next.since <= last->until + 2 * SECOND_MS)
            last->until = number_max(last->until, next.until);
        else
            VECTOR_PUSH(&found, next);
    }
    summary_free(&summary);
    return found;
}

struct profile_extent profiles_read_extent(struct store *store, const struct profile_choice *choice)
{
    const ranges found = read_ranges(store, choice);
    struct profile_extent extent = {found.count > 0 ? found.items[0].since : NEVER, 0};

    for (size_t i = 0; i < found.count; i++)
        extent.dated_ms += found.items[i].until - found.items[i].since;
    free(found.items);
    return extent;
}

struct ordered_line {
    struct record *line;
    const struct record *first; /* the first line of its stream */
};

/* Streams are ordered by CPU time, since a restarted collector continues from the job's total. */
static int compare_write_order(const void *left, const void *right)
{
    const struct ordered_line *a = left;
    const struct ordered_line *b = right;
    int order = 0;

    if (a->first != NULL) {
        order = number_compare(record_get(a->first, JOB_TOTAL_USER_US),
                               record_get(b->first, JOB_TOTAL_USER_US));
        order = order != 0 ? order : number_compare(a->first->at, b->first->at);
    }
    if (order == 0)
        order = (a->line->stream > b->line->stream) - (a->line->stream < b->line->stream);
    return order != 0 ? order : number_compare(a->line->seq, b->line->seq);
}

void profiles_read_lines(struct store *store, const struct profile_choice *choice,
                         sample_list *lines)
{
    const ranges dated = read_ranges(store, choice);
    char *columns = tables_columns(&kind_job);
    const char *sql = db_keep(
        store->db, memory_printf("SELECT at, span, stream, seq%s FROM job_samples WHERE host = ?1"
                                 " AND at > ?2 AND at <= ?3 AND job = ?4 AND incarnation = ?5",
                                 columns));
    VECTOR(struct ordered_line) all = {0};
    struct record line;

    record_init(&line, &kind_job);
    for (size_t i = 0; i < dated.count; i++) {
        struct db_rows *rows = db_query(store->db, sql,
                                        WITH(NUMBER(choice->host), NUMBER(dated.items[i].since),
                                             NUMBER(dated.items[i].until), NUMBER(choice->job),
                                             NUMBER(choice->incarnation)));

        while (db_next(rows)) {
            line.at = db_number(rows, 0);
            rely_on_sample(store, line.at);
            line.span = db_number(rows, 1);
            line.stream = (uint64_t)db_number(rows, 2);
            line.seq = db_number(rows, 3);
            tables_read_fields(rows, 4, &line);
            VECTOR_PUSH(&all, (struct ordered_line){record_copy(&line), NULL});
        }
    }
    VECTOR_SORT(&all, compare_write_order);
    for (size_t i = 0; i < all.count; i++) {
        struct ordered_line *each = &all.items[i];

        each->first =
            i > 0 && each[-1].line->stream == each->line->stream ? each[-1].first : each->line;
    }
    VECTOR_SORT(&all, compare_write_order);
    for (size_t i = 0; i < all.count; i++)
        VECTOR_PUSH(lines, all.items[i].line);
    free(all.items);
    free(columns);
    free(dated.items);
}
