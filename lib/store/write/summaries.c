#include "lib/store/write/summaries.h"

#include <stdlib.h>

#include "lib/record/kinds/job.h"
#include "lib/store/db/rollup_row.h"
#include "lib/store/db/sql.h"
#include "lib/store/write/profiles.h"

#define KEY "job, host, incarnation"
#define HAS_KEY " WHERE job = ?1 AND host = ?2 AND incarnation = ?3"
#define KEY_OF(sample) \
    WITH(NUMBER(record_get((sample)->record, JOB_JOB)), NUMBER((sample)->host), \
         NUMBER(record_get((sample)->record, JOB_INCARNATION)))

typedef VECTOR(const struct record *) job_lines;

void summaries_create(struct db *db)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fputs("CREATE TABLE job_summaries (job INTEGER, host INTEGER, incarnation INTEGER", out);
    rollup_row_print_columns(out, &kind_job);
    fputs(", PRIMARY KEY (" KEY "))", out);
    db_script_own(db, sql_end(&sql));
    tables_leave_room(db, "job", "summaries");
    profiles_create(db);
}

static int compare_lives(const struct record *a, const struct record *b)
{
    const int order = number_compare(record_get(a, JOB_JOB), record_get(b, JOB_JOB));

    return order != 0
               ? order
               : number_compare(record_get(a, JOB_INCARNATION), record_get(b, JOB_INCARNATION));
}

static int compare_keys(const void *left, const void *right)
{
    const struct placed *a = left;
    const struct placed *b = right;

    return a->host != b->host ? number_compare(a->host, b->host)
                              : compare_lives(a->record, b->record);
}

/*
 * Two collectors on one host can write the same sample, and a sum cannot take back the one that
 * lost. So this starts the summary anew from all its samples, unless some of them are pruned.
 */
static void start_anew(struct writer *writer, const struct placed *sample, job_lines *lines,
                       kept_samples *kept)
{
    struct db *db = writer->db;
    const size_t first = kept->count;
    int64_t from = db_ask(db, "SELECT first_at FROM job_summaries" HAS_KEY, KEY_OF(sample));

    for (size_t i = 0; i < lines->count; i++)
        from = number_min(from, lines->items[i]->at);
    if (from < writer->horizons.of[TIER_SAMPLES])
        return;
    db_run(db, "DELETE FROM job_summaries" HAS_KEY, KEY_OF(sample));
    db_run(db, "DELETE FROM job_profiles" HAS_KEY, KEY_OF(sample));
    tables_read_samples(db, &kind_job, sample->host, from, NEVER, kept);
    lines->count = 0;
    for (size_t i = first; i < kept->count; i++) {
        if (compare_lives(kept->items[i], sample->record) == 0)
            VECTOR_PUSH(lines, kept->items[i]);
    }
}

void summaries_put(struct writer *writer, placed_samples *samples)
{
    struct db_batch summaries = {0};
    struct db_batch slices = {0};
    kept_samples kept = {0};
    job_lines lines = {0};
    struct rollup_row rolled;

    VECTOR_SORT(samples, compare_keys);
    for (size_t i = 0; i < samples->count; lines.count = 0) {
        const struct placed *first = &samples->items[i];
        bool is_spoilt = false;

        for (; i < samples->count && compare_keys(first, &samples->items[i]) == 0; i++) {
            is_spoilt = is_spoilt || samples->items[i].change == TABLE_REPLACED;
            if (samples->items[i].change == TABLE_ADDED)
                VECTOR_PUSH(&lines, samples->items[i].record);
        }
        if (is_spoilt)
            start_anew(writer, first, &lines, &kept);
        if (lines.count == 0)
            continue;
        rollup_row_begin(&rolled, &kind_job);
        for (size_t line = 0; line < lines.count; line++)
            rollup_row_add(&rolled, lines.items[line], NULL, 0);
        rollup_row_write(&rolled, KEY_OF(first), &summaries);
        profiles_gather(first->host, lines.items, lines.count, &slices);
    }
    db_run_each(writer->db, rollup_row_merge_sql(writer->db, &kind_job, "job_summaries", KEY),
                &summaries);
    profiles_write(writer->db, &slices);
    tables_free_samples(&kept);
    free((void *)lines.items);
}
