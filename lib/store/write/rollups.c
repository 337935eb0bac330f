#include "lib/store/write/rollups.h"

#include <stdlib.h>

#include "lib/record/kinds/job.h"
#include "lib/store/db/rollup_row.h"
#include "lib/store/write/profiles.h"

#define KEY "job, host, incarnation"
#define HAS_KEY " WHERE job = ?1 AND host = ?2 AND incarnation = ?3"
#define KEY_OF(sample) \
    WITH(NUMBER(record_get((sample)->record, JOB_JOB)), NUMBER((sample)->host), \
         NUMBER(record_get((sample)->record, JOB_INCARNATION)))

typedef VECTOR(const struct record *) job_lines;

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

/*
 * Two collectors on one host can write the same sample, and a sum cannot take back the one that
 * lost. So this starts the summary anew from all its samples, unless some of them are pruned.
 */
static void rebuild_summary(struct writer *writer, const struct host_sample *sample,
                            job_lines *lines, sample_list *kept)
{
    struct db *db = writer->db;
    const size_t first = kept->count;
    int64_t from = db_ask(db, "SELECT first_at FROM job_summaries" HAS_KEY, KEY_OF(sample));

    for (size_t i = 0; i < lines->count; i++)
        from = number_min(from, lines->items[i]->at);
    if (from < writer->cutoffs.of[TIER_SAMPLES])
        return;
    db_run(db, "DELETE FROM job_summaries" HAS_KEY, KEY_OF(sample));
    db_run(db, "DELETE FROM job_profiles" HAS_KEY, KEY_OF(sample));
    tables_read_samples(db, &kind_job, sample->host, from, NEVER, kept);
    lines->count = 0;
    for (size_t i = first; i < kept->count; i++) {
        if (compare_incarnations(kept->items[i], sample->record) == 0)
            VECTOR_PUSH(lines, kept->items[i]);
    }
}

void rollups_put_jobs(struct writer *writer, host_samples *samples)
{
    struct db_bulk summaries = {0};
    struct db_bulk slices = {0};
    sample_list kept = {0};
    job_lines lines = {0};
    struct rollup_row rollup;

    VECTOR_SORT(samples, compare_keys);
    for (size_t i = 0; i < samples->count; lines.count = 0) {
        const struct host_sample *first = &samples->items[i];
        bool is_replaced = false;

        for (; i < samples->count && compare_keys(first, &samples->items[i]) == 0; i++) {
            is_replaced = is_replaced || samples->items[i].change == TABLE_REPLACED;
            if (samples->items[i].change == TABLE_ADDED)
                VECTOR_PUSH(&lines, samples->items[i].record);
        }
        if (is_replaced)
            rebuild_summary(writer, first, &lines, &kept);
        if (lines.count == 0)
            continue;
        rollup_row_begin(&rollup, &kind_job);
        for (size_t line = 0; line < lines.count; line++)
            rollup_row_add(&rollup, lines.items[line], NULL, 0);
        rollup_row_write(&rollup, KEY_OF(first), &summaries);
        profiles_gather(first->host, lines.items, lines.count, &slices);
    }
    db_run_each(writer->db, rollup_row_merge_sql(writer->db, &kind_job, "job_summaries", KEY),
                &summaries);
    profiles_write(writer->db, &slices);
    tables_free_samples(&kept);
    free((void *)lines.items);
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

/* A sum cannot take back a sample that another has replaced, so its hour is rolled up anew. */
static void rebuild_hour(struct db *db, const struct host_sample *sample, struct rollup_row *rollup,
                         sample_list *kept)
{
    const int64_t hour = hour_of(sample);
    const size_t first = kept->count;

    db_run(db,
           db_keep(db, memory_printf("DELETE FROM %s_hours WHERE at = ?1 AND host = ?2",
                                     rollup->kind->name)),
           WITH(NUMBER(hour), NUMBER(sample->host)));
    tables_read_samples(db, rollup->kind, sample->host, hour, hour + HOUR_MS, kept);
    rollup_row_begin(rollup, rollup->kind);
    for (size_t i = first; i < kept->count; i++)
        rollup_row_add(rollup, kept->items[i], NULL, 0);
}

void rollups_put_hours(struct writer *writer, host_samples *samples)
{
    struct db *db = writer->db;
    const struct kind *kind = samples->items[0].record->kind;
    char *table = memory_printf("%s_hours", kind->name);
    struct db_bulk bulk = {0};
    sample_list kept = {0};
    struct rollup_row rollup;

    VECTOR_SORT(samples, compare_hours);
    for (size_t i = 0; i < samples->count;) {
        const struct host_sample *first = &samples->items[i];
        bool is_replaced = false;

        rollup_row_begin(&rollup, kind);
        for (; i < samples->count && compare_hours(first, &samples->items[i]) == 0; i++) {
            is_replaced = is_replaced || samples->items[i].change == TABLE_REPLACED;
            if (samples->items[i].change == TABLE_ADDED)
                rollup_row_add(&rollup, samples->items[i].record, NULL, 0);
        }
        if (is_replaced)
            rebuild_hour(db, first, &rollup, &kept);
        if (rollup.first_at <= rollup.last_at)
            rollup_row_write(&rollup, WITH(NUMBER(hour_of(first)), NUMBER(first->host)), &bulk);
    }
    db_run_each(db, rollup_row_merge_sql(db, kind, table, "at, host"), &bulk);
    tables_free_samples(&kept);
    free(table);
}
