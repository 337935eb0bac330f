#include "lib/store/write/rollups.h"

#include <stdlib.h>

#include "lib/store/db/packed/series.h"
#include "lib/store/write/profiles.h"

#define KEY_OF(sample) \
    NUMBER(record_get((sample)->record, JOB_JOB)), NUMBER((sample)->host), \
        NUMBER(record_get((sample)->record, JOB_INCARNATION))

/* The samples that go into one row. */
struct group {
    const struct host_sample *first;
    const struct host_sample *end;
    bool is_replaced; /* one of them took another's place */
    bool is_stored;   /* the table has the row */
};

typedef VECTOR(struct group) group_list;

/* Sorts the samples, and leaves out the groups that change nothing. Free the items. */
static group_list find_groups(host_samples *samples, int (*compare)(const void *, const void *))
{
    const struct host_sample *const end = VECTOR_END(samples);
    group_list groups = {0};

    VECTOR_SORT(samples, compare);
    for (const struct host_sample *next = samples->items; next < end;) {
        struct group group = {.first = next};
        bool has_change = false;

        for (; next < end && compare(group.first, next) == 0; next++) {
            group.is_replaced |= next->change == TABLE_REPLACED;
            has_change |= next->change != TABLE_UNCHANGED;
        }
        group.end = next;
        if (has_change)
            VECTOR_PUSH(&groups, group);
    }
    return groups;
}

static int compare_incarnations(const struct record *a, const struct record *b)
{
    const int order = number_compare(record_get(a, JOB_JOB), record_get(b, JOB_JOB));

    return order != 0
               ? order
               : number_compare(record_get(a, JOB_INCARNATION), record_get(b, JOB_INCARNATION));
}

static int compare_keys(const void *left, const void *right)
{
    const struct host_sample *a = left;
    const struct host_sample *b = right;

    return a->host != b->host ? number_compare(a->host, b->host)
                              : compare_incarnations(a->record, b->record);
}

static void add_line(struct summary *summary, const struct record *line)
{
    rollup_row_add(&summary->rollup, line, NULL, 0);
    profiles_add_line(summary, line);
}

/*
 * Two collectors on one host can write the same sample, and a sum cannot take back the one that
 * lost. So this starts the summary anew from all its samples, unless some of them are pruned.
 */
static void rebuild_summary(struct writer *writer, const struct host_sample *sample,
                            struct summary *summary, sample_list *kept)
{
    const int64_t from = summary->rollup.first_at;

    if (from < writer->cutoffs.of[TIER_SAMPLES] || from > summary->rollup.last_at)
        return;
    tables_read_samples(writer->db, &kind_job, sample->host, from, summary->rollup.last_at + 1,
                        kept);
    summary_free(summary);
    summary_begin(summary);
    for (size_t i = 0; i < kept->count; i++) {
        if (compare_incarnations(kept->items[i], sample->record) == 0)
            add_line(summary, kept->items[i]);
    }
}

/* Frees the summary. */
static void update_summary(struct writer *writer, const struct group *group,
                           struct summary *summary, struct db_bulk *bulk)
{
    const struct record *line = group->first->record;
    sample_list kept = {0};

    for (const struct host_sample *sample = group->first; sample < group->end; sample++) {
        if (sample->change == TABLE_ADDED)
            add_line(summary, sample->record);
    }
    if (group->is_replaced)
        rebuild_summary(writer, group->first, summary, &kept);
    if (summary->rollup.samples > 0)
        summary_write(summary, record_get(line, JOB_JOB), group->first->host,
                      record_get(line, JOB_INCARNATION), bulk);
    summary_free(summary);
    tables_free_samples(&kept);
}

void rollups_put_jobs(struct writer *writer, host_samples *samples)
{
    const group_list groups = find_groups(samples, compare_keys);
    struct db_bulk keys = {0};
    struct db_bulk bulk = {0};
    struct summary summary;

    for (size_t i = 0; i < groups.count; i++)
        db_bulk_add(&keys, WITH(KEY_OF(groups.items[i].first)));

    struct db_rows *rows = db_query_each(
        writer->db, "SELECT " SUMMARY_COLUMNS " FROM job_summaries WHERE " SUMMARY_HAS_KEY, &keys);
    while (groups.count > 0 && db_next(rows) &&
           summary_read(writer->db, rows, 0, SUMMARY_WHOLE, &summary)) {
        groups.items[db_which(rows)].is_stored = true;
        update_summary(writer, &groups.items[db_which(rows)], &summary, &bulk);
    }
    db_stop(rows);
    for (size_t i = 0; i < groups.count; i++) {
        if (!groups.items[i].is_stored) {
            summary_begin(&summary);
            update_summary(writer, &groups.items[i], &summary, &bulk);
        }
    }
    db_upsert(writer->db, &summary_table, &bulk);
    free(groups.items);
}

static int64_t hour_of(const struct host_sample *sample)
{
    return number_floor(sample->record->at, HOUR_MS);
}

static int compare_hours(const void *left, const void *right)
{
    const struct host_sample *a = left;
    const struct host_sample *b = right;
    const int order = number_compare(hour_of(a), hour_of(b));

    return order != 0 ? order : number_compare(a->host, b->host);
}

static int compare_to_group(const void *sample, const void *group)
{
    return compare_hours(sample, ((const struct group *)group)->first);
}

/* Rows for KIND_hours, and the samples whose texts they borrow. */
struct hours {
    struct db *db;
    const struct kind *kind;
    struct db_bulk bulk;
    sample_list kept;
};

/* A sum cannot take back a sample that another has replaced, so its hour is rolled up anew. */
static void rebuild_hour(struct hours *hours, const struct host_sample *sample,
                         struct rollup_row *rollup, struct series *series)
{
    struct db *db = hours->db;
    const int64_t hour = hour_of(sample);
    const size_t first = hours->kept.count;

    db_run(db,
           db_keep(db, memory_printf("DELETE FROM %s_hours WHERE at = ?1 AND host = ?2",
                                     hours->kind->name)),
           WITH(NUMBER(hour), NUMBER(sample->host)));
    tables_read_samples(db, hours->kind, sample->host, hour, hour + HOUR_MS, &hours->kept);
    for (size_t i = first; i < hours->kept.count; i++) {
        rollup_row_add(rollup, hours->kept.items[i], NULL, 0);
        if (series != NULL)
            series_add(series, hours->kept.items[i]);
    }
}

/* The series is NULL unless it has all that the hour had, and is freed. */
static void add_hour(struct hours *hours, const struct group *group, struct series *series)
{
    const int64_t hour = hour_of(group->first);
    struct rollup_row rollup;

    rollup_row_begin(&rollup, hours->kind);
    if (group->is_replaced)
        rebuild_hour(hours, group->first, &rollup, series);
    for (const struct host_sample *sample = group->first; sample < group->end; sample++) {
        if (sample->change != TABLE_ADDED || group->is_replaced)
            continue;
        rollup_row_add(&rollup, sample->record, NULL, 0);
        if (series != NULL && sample->record->loaded_as == 0)
            series_add(series, sample->record);
    }

    struct value lead[] = {NUMBER(hour), NUMBER(group->first->host), NUMBER(0), NUMBER(ABSENT)};
    if (series != NULL && series->samples.count <= SERIES_MOST_SAMPLES) {
        lead[2] = NUMBER((int64_t)series->samples.count);
        lead[3] = series_pack(series, hour, &hours->bulk);
    }
    if (rollup.first_at <= rollup.last_at)
        rollup_row_write(&rollup, (struct db_arguments){lead, hours->kind == &kind_tasks ? 4 : 2},
                         &hours->bulk);
    if (series != NULL)
        series_free(series);
}

/* Adds the hours of tasks that are stored already, whose series have to be packed anew. */
static void extend_series(struct hours *hours, const group_list *groups)
{
    struct db_bulk keys = {0};

    for (const struct group *group = groups->items; group < VECTOR_END(groups); group++) {
        if (!group->is_replaced)
            db_bulk_add(&keys, WITH(NUMBER(hour_of(group->first)), NUMBER(group->first->host)));
    }

    struct db_rows *rows =
        tables_query_pairs(hours->db, "SELECT at, host, series FROM tasks_hours", &keys);
    for (struct record line; db_next(rows);) {
        const struct host_sample key = {.host = db_number(rows, 1), .record = &line};
        struct series series = {0};

        line.at = db_number(rows, 0);

        struct group *group =
            bsearch(&key, groups->items, groups->count, sizeof *group, compare_to_group);
        group->is_stored = true;
        add_hour(hours, group, series_read(hours->db, rows, 2, line.at, &series) ? &series : NULL);
        series_free(&series);
    }
}

static void write_hours(struct hours *hours)
{
    const bool has_series = hours->kind == &kind_tasks;
    char *name = memory_printf("%s_hours", hours->kind->name);
    char *fields = rollup_row_list_columns(hours->kind, NULL, 0);
    char *merges = rollup_row_merge_sql(hours->kind);
    char *columns =
        memory_printf("at, host, %s%s", has_series ? "series_samples, series, " : "", fields);
    char *merge = memory_printf(
        "%s%s", merges,
        has_series ? ", series_samples = excluded.series_samples, series = excluded.series" : "");

    db_upsert(hours->db, &(struct db_table){name, columns, "at, host", merge}, &hours->bulk);
    free(merge);
    free(columns);
    free(merges);
    free(fields);
    free(name);
}

void rollups_put_hours(struct writer *writer, host_samples *samples)
{
    const group_list groups = find_groups(samples, compare_hours);
    struct hours hours = {writer->db, .kind = samples->items[0].record->kind};

    if (hours.kind == &kind_tasks && groups.count > 0)
        extend_series(&hours, &groups);
    for (size_t i = 0; i < groups.count; i++) {
        if (!groups.items[i].is_stored)
            add_hour(&hours, &groups.items[i],
                     hours.kind == &kind_tasks ? &(struct series){0} : NULL);
    }
    write_hours(&hours);
    tables_free_samples(&hours.kept);
    free(groups.items);
}
