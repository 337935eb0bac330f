#include "lib/store/admin/retention.h"

#include <stdlib.h>

#include "lib/record/kinds/scheduler.h"
#include "lib/record/kinds/step.h"
#include "lib/store/db/partitions.h"
#include "lib/store/db/tables.h"
#include "lib/store/write/job_marks.h"
#include "lib/store/write/reloads.h"
#include "lib/store/write/resources.h"

#define ROWS_PER_PASS 20000
#define ATTEMPTS_PER_PASS 1000

static void write_cutoffs(struct db *db, const struct cutoffs *cutoffs)
{
    for (int tier = 0; tier < TIER_COUNT; tier++)
        db_run(db,
               "INSERT INTO horizons (tier, at) VALUES (?1, ?2)"
               " ON CONFLICT (tier) DO UPDATE SET at = ?2",
               WITH(NUMBER(tier), NUMBER(cutoffs->of[tier])));
}

/* Returns how many rows it deleted, the oldest first. */
static int64_t delete_some(struct db *db, const struct kind *kind, const char *suffix,
                           int64_t cutoff)
{
    const int64_t last = db_ask(
        db,
        db_keep(db,
                memory_printf("SELECT at FROM %s_%s WHERE at < ?1 ORDER BY at LIMIT 1 OFFSET %d",
                              kind->name, suffix, ROWS_PER_PASS)),
        WITH(NUMBER(cutoff)));

    if (kind == &kind_step)
        job_marks_write_steps(db, last != ABSENT ? last + 1 : cutoff);
    return db_run(db,
                  db_keep(db, memory_printf("DELETE FROM %s_%s WHERE at < ?1", kind->name, suffix)),
                  WITH(NUMBER(last != ABSENT ? last + 1 : cutoff)));
}

/* A compressed day is dropped whole, or becomes rows first. Defaults go after all their rows. */
static int64_t delete_some_samples(struct db *db, const struct kind *kind, int64_t cutoff)
{
    if (partitions_compressed_until(db, kind, cutoff) > 0)
        return 0;
    if (kind == &kind_listing)
        cutoff = resources_freeze(db, cutoff);

    const int64_t rows = delete_some(db, kind, tables_suffix(kind), cutoff);
    return rows == 0 && tables_is_narrow(kind)
               ? delete_some(db, kind, "defaults", number_floor(cutoff, DAY_MS))
               : rows;
}

#define OF_RESULT(column) "(SELECT " column " FROM results WHERE id = ?1)"
/* clang-format off */
#define OF_ITS_RUN \
    "job = " OF_RESULT("job") " AND last_at < " OF_RESULT("settled + 3600000") \
    " AND last_at >= " OF_RESULT("started - 3600000") \
    " AND (SELECT cluster FROM hosts WHERE id = host) = " OF_RESULT("cluster")
/* clang-format on */

static void delete_each(struct db *db, const char *table, const char *condition, const id_list *ids)
{
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < ids->count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(ids->items[i])));
    db_delete(db, table, condition, &bulk);
}

/* An attempt that only timed out stays: a later line would count it a second time. */
static int64_t delete_some_attempts(struct db *db, int64_t cutoff)
{
    static const char *const tables[] = {"result_hosts", "eligible_periods", "unfinished"};
    id_list ids = {0};
    struct db_rows *rows =
        db_query(db,
                 "SELECT results.id, cluster, job FROM clusters CROSS JOIN results"
                 " WHERE cluster = clusters.id AND settled < ?1"
                 " AND NOT EXISTS (SELECT 1 FROM unfinished WHERE result = "
                 "results.id AND gone = ?3) LIMIT ?2",
                 WITH(NUMBER(cutoff), NUMBER(ATTEMPTS_PER_PASS), NUMBER(NEVER)));
    struct job_marks marks = {0};

    while (db_next(rows)) {
        VECTOR_PUSH(&ids, db_number(rows, 0));
        job_marks_add_attempt(&marks, db_number(rows, 1), db_number(rows, 0), db_number(rows, 2));
    }
    job_marks_write(db, &marks);
    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        if (!(*kind)->is_sample)
            delete_each(db, db_keep(db, tables_name(*kind)), "result = ?1", &ids);
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        delete_each(db, tables[i], "result = ?1", &ids);
    delete_each(db, "job_summaries", OF_ITS_RUN, &ids);
    delete_each(db, "results", "id = ?1", &ids);
    free(ids.items);
    return (int64_t)ids.count;
}

/* Looks through the next job ids for old summaries that have no attempt to be pruned with. */
static int64_t delete_some_orphans(struct db *db, struct pruning *pruning)
{
    const int64_t last =
        db_ask(db, "SELECT job FROM job_summaries WHERE job >= ?1 ORDER BY job LIMIT 1 OFFSET ?2",
               WITH(NUMBER(pruning->next_job), NUMBER(ROWS_PER_PASS)));
    const struct value range[] = {NUMBER(pruning->next_job), NUMBER(last != ABSENT ? last : NEVER),
                                  NUMBER(pruning->orphans_before)};
    const int64_t rows =
        db_run(db,
               "DELETE FROM job_summaries WHERE job >= ?1 AND job <= ?2 AND last_at < ?3"
               " AND NOT EXISTS (SELECT 1 FROM results WHERE ident = 'j' || job_summaries.job"
               " AND +cluster = (SELECT cluster FROM hosts WHERE id = job_summaries.host))",
               (struct db_arguments){range, 3});

    pruning->next_job = last + 1;
    pruning->is_swept = last == ABSENT;
    return rows;
}

static int64_t prune_some(struct db *db, const struct cutoffs *cutoffs)
{
    int64_t rows = 0;

    for (const struct kind *const *each = record_kinds; *each != NULL && rows < ROWS_PER_PASS;
         each++) {
        const struct kind *kind = *each;

        if (kind->is_sample && kind->holds_ms != NEVER)
            rows += delete_some_samples(db, kind, cutoffs->of[kind->tier] - kind->holds_ms);
        if (kind->has_hours && rows < ROWS_PER_PASS)
            rows += delete_some(db, kind, "hours", cutoffs->of[TIER_ROLLUPS]);
    }
    return rows < ROWS_PER_PASS ? rows + delete_some_attempts(db, cutoffs->of[TIER_JOBS]) : rows;
}

/* The cutoffs move first, so that no read takes a half-pruned time for a whole one. */
static bool begin_pruning(struct store *store, struct pruning *pruning, struct error *error)
{
    struct db *db = store->db;

    if (!store_begin_writing(store, error))
        return false;

    struct cutoffs stored = store_cutoffs(store);
    for (int tier = 0; tier < TIER_COUNT; tier++)
        stored.of[tier] = number_max(pruning->cutoffs.of[tier], stored.of[tier]);
    pruning->orphans_before = pruning->cutoffs.of[TIER_JOBS];
    write_cutoffs(db, &stored);
    pruning->cutoffs = stored;
    pruning->has_begun = true;
    if (!store_end_writing(store, error))
        return false;

    for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
        if (tables_is_pruned(*kind))
            pruning->partitions += partitions_drop(db, *kind, pruning->cutoffs.of[TIER_SAMPLES]);
    }
    return true;
}

bool retention_prune(struct store *store, struct pruning *pruning, struct error *error)
{
    struct db *db = store->db;

    if (!pruning->has_begun && !begin_pruning(store, pruning, error))
        return false;
    /* If it fails, the rest still has to be done. */
    if (!pruning->compression.is_done &&
        !compression_step(store, &pruning->compression, &pruning->compression_error))
        pruning->compression.is_done = true;
    if (!pruning->compression.is_done)
        return true;
    if (!store_begin_writing(store, error))
        return false;

    /* A repair may have moved them back meanwhile. */
    pruning->cutoffs = store_cutoffs(store);

    int64_t rows = prune_some(db, &pruning->cutoffs);
    job_marks_write(db, &(struct job_marks){.pruned_before = pruning->cutoffs.of[TIER_SAMPLES]});
    pruning->is_swept |= pruning->orphans_before == 0;
    if (rows < ATTEMPTS_PER_PASS && !pruning->is_swept)
        rows += delete_some_orphans(db, pruning);
    if (!store_end_writing(store, error))
        return false;
    pruning->rows += rows;
    pruning->is_done = rows == 0 && pruning->is_swept;
    *error = pruning->compression_error;
    return !pruning->is_done || error->message[0] == '\0';
}

int64_t retention_jobs_lost_at(struct store *store)
{
    return db_ask(store->db,
                  "SELECT at FROM horizons WHERE tier = ?1"
                  " AND at < (SELECT max(jobs_before) FROM reloads)",
                  WITH(NUMBER(TIER_JOBS)));
}

bool retention_move_back(struct store *store, struct cutoffs wanted, struct cutoffs *before,
                         struct error *error)
{
    if (!store_begin_writing(store, error))
        return false;
    *before = store_cutoffs(store);
    for (int tier = 0; tier < TIER_COUNT; tier++)
        wanted.of[tier] = number_min(wanted.of[tier], before->of[tier]);
    if (wanted.of[TIER_SAMPLES] < before->of[TIER_SAMPLES] ||
        wanted.of[TIER_ROLLUPS] < before->of[TIER_ROLLUPS] ||
        wanted.of[TIER_JOBS] < before->of[TIER_JOBS]) {
        /* What lines have added since the last pruning would count twice. */
        for (const struct kind *const *kind = record_kinds; *kind != NULL; kind++) {
            while ((*kind)->has_hours &&
                   delete_some(store->db, *kind, "hours", before->of[TIER_ROLLUPS]) > 0)
                continue;
        }
        write_cutoffs(store->db, &wanted);
        reloads_begin(store->db, (struct reload){RECORD_VERSION, *before});
    }
    return store_end_writing(store, error);
}
