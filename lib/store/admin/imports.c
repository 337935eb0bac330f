#include "lib/store/admin/imports.h"

#include <stdlib.h>

#include "lib/base/times.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/write/jobs/attempts.h"
#include "lib/store/write/jobs/polls.h"
#include "lib/store/write/jobs/slurm_jobs.h"

struct loaded_range {
    uint64_t stream;
    int64_t first;
    int64_t last;
};

struct undo {
    struct store *store;
    struct db *db;
    uint64_t stream;
    struct record *const *polls;
    size_t poll_count;
    id_list attempts; /* those with a snapshot of the import, in order */
    struct writer writer;
    struct loaded_range loaded;
    sample_list restored; /* copies of lines of one cluster, which are yet to be stored */
};

void imports_read(struct store *store, stored_imports *imports)
{
    struct db_rows *rows =
        db_query(store->db,
                 "SELECT stream, sum(last_seq - first_seq + 1), max(CASE WHEN EXISTS (SELECT 1"
                 "  FROM import_ranges WHERE import_ranges.cluster = hosts.cluster"
                 "  AND import_ranges.last_at = ledger.last_at) THEN ledger.last_at ELSE ?2 END)"
                 " FROM streams JOIN hosts ON id = host JOIN ledger USING (stream)"
                 " WHERE name = '" IMPORT_HOST "' AND producer = ?1"
                 " GROUP BY stream ORDER BY stream",
                 WITH(NUMBER(DELIVERY_OTHER), NUMBER(NEVER)));

    while (db_next(rows))
        VECTOR_PUSH(imports, (struct stored_import){store_stream_id(db_number(rows, 0)),
                                                    db_number(rows, 1), db_number(rows, 2)});
}

bool imports_needs_archive(struct store *store, uint64_t stream)
{
    return snapshots_may_hide_sacct(store->db, stream);
}

static int64_t find_cluster(struct db *db, const struct record *line)
{
    return db_ask(db, "SELECT id FROM clusters WHERE name = ?1", WITH(TEXT(line->cluster)));
}

/* A pruned job is left in the totals, with nothing to tell which lines put it there. */
static bool check_unpruned(const struct undo *undo, struct error *error)
{
    const int64_t cutoff = undo->writer.cutoffs.of[TIER_JOBS];
    char when[TIME_TEXT_SIZE];

    for (size_t i = 0; i < undo->poll_count; i++) {
        if (undo->polls[i]->at - undo->polls[i]->span >= cutoff)
            continue;
        time_format_local(when, cutoff);
        return error_set(error,
                         "it has jobs from before %s, which keep_jobs has pruned, and their share "
                         "of the totals cannot be taken back; move the file away, and rebuild "
                         "the store from the archive",
                         when);
    }
    return true;
}

static void delete_lines(struct undo *undo)
{
    static const char *const statements[] = {
        "DELETE FROM attempt_events WHERE stream = ?1",
        "DELETE FROM placement_events WHERE stream = ?1",
        "DELETE FROM ledger WHERE stream = ?1",
        "DELETE FROM reload_ranges WHERE stream = ?1",
        "DELETE FROM streams WHERE stream = ?1",
    };
    const struct value stream = store_stream(undo->stream);

    db_read_ids(db_query(undo->db,
                         "SELECT result FROM attempt_events WHERE stream = ?1 UNION"
                         " SELECT result FROM placement_events WHERE stream = ?1 ORDER BY 1",
                         WITH(stream)),
                &undo->attempts);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        db_run(undo->db, statements[i], WITH(stream));
    for (size_t i = 0; i < undo->poll_count; i++) {
        const struct record *poll = undo->polls[i];

        db_run(undo->db, "DELETE FROM poll_samples WHERE at = ?1 AND stream = ?2",
               WITH(NUMBER(poll->at), stream));
        db_run(undo->db,
               "DELETE FROM import_ranges WHERE cluster = ?1 AND first_at = ?2 AND last_at = ?3",
               WITH(NUMBER(find_cluster(undo->db, poll)), NUMBER(poll->at - poll->span),
                    NUMBER(poll->at)));
    }
}

struct undo *imports_begin_undo(struct store *store, uint64_t stream, struct record *const *polls,
                                size_t poll_count, struct error *error)
{
    if (!store_begin_writing(store, error))
        return NULL;

    struct undo *undo = memory_zeroed(1, sizeof *undo);
    *undo =
        (struct undo){store, store->db, stream, polls, poll_count, .writer = writer_begin(store)};
    if (!check_unpruned(undo, error)) {
        imports_cancel_undo(undo);
        return NULL;
    }
    delete_lines(undo);
    return undo;
}

static void write_restored(struct undo *undo)
{
    struct writer *writer = &undo->writer;
    host_samples snapshots = {0};
    host_samples polls = {0};

    if (undo->restored.count == 0)
        return;
    writer->cluster = find_cluster(undo->db, undo->restored.items[0]);
    for (size_t i = 0; i < undo->restored.count; i++) {
        const struct record *line = undo->restored.items[i];
        host_samples *list = line->kind == &kind_poll ? &polls : &snapshots;

        VECTOR_PUSH(list, (struct host_sample){
                              .host = names_host(&writer->names, writer->cluster, line->host),
                              .record = line});
    }
    polls_put(writer, &polls);
    slurm_jobs_restore(writer, &snapshots, &undo->attempts);
    free(polls.items);
    free(snapshots.items);
    tables_free_samples(&undo->restored);
    undo->restored = (sample_list){0};
}

/* A stream's lines come together, so the range of the last answers for most. */
static bool is_loaded(struct undo *undo, const struct record *line)
{
    if (line->stream != undo->loaded.stream || line->seq < undo->loaded.first ||
        line->seq > undo->loaded.last)
        undo->loaded = (struct loaded_range){
            line->stream, line->seq,
            db_ask(undo->db,
                   "SELECT last_seq FROM ledger WHERE stream = ?1 AND first_seq <= ?2"
                   " ORDER BY first_seq DESC LIMIT 1",
                   WITH(store_stream(line->stream), NUMBER(line->seq)))};
    return line->seq <= undo->loaded.last;
}

void imports_restore(struct undo *undo, const struct record *line)
{
    const bool is_needed = line->kind == &kind_poll
                               ? record_is_from(line, SOURCE_IMPORT)
                               : line->kind == &kind_attempt || line->kind == &kind_placement;

    if (!is_needed || !is_loaded(undo, line))
        return;
    if (undo->restored.count == ATTEMPTS_PER_SET ||
        (undo->restored.count > 0 && strcmp(undo->restored.items[0]->cluster, line->cluster) != 0))
        write_restored(undo);
    VECTOR_PUSH(&undo->restored, record_copy(line));
}

static struct db_bulk as_bulk(const id_list *ids)
{
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < ids->count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(ids->items[i])));
    return bulk;
}

static void write_changes(struct undo *undo)
{
    const int64_t cluster = undo->writer.cluster;

    writer_finish(&undo->writer);
    undo->writer = writer_begin(undo->store);
    undo->writer.cluster = cluster;
}

/* With the rows that were merged into each. One that pruned attempts still count in stays. */
static void delete_submissions(struct db *db, const id_list *submissions)
{
    struct db_bulk ids = as_bulk(submissions);

    db_delete(db, "batches",
              "(cluster, name) = (SELECT cluster, name FROM batches WHERE id = ?1)"
              " AND (id = ?1 OR (opens IS NULL AND scope NOT LIKE '% of %'))"
              " AND NOT EXISTS (SELECT 1 FROM first_seen WHERE batch = batches.id)",
              &ids);
}

/* The import's lines may have joined two submissions, so each is taken apart and made anew. */
static void rebuild_some_submissions(struct undo *undo, const id_list *submissions)
{
    struct db_bulk ids = as_bulk(submissions);
    id_list members = {0};

    db_read_ids(db_query_each(undo->db, "SELECT id FROM results WHERE batch = ?1", &ids), &members);
    slurm_jobs_withdraw(&undo->writer, &members);
    /* The changes name the submissions' ids, which SQLite gives out again. */
    write_changes(undo);
    delete_submissions(undo->db, submissions);
    slurm_jobs_claim_again(&undo->writer, &members);
    write_changes(undo);
    free(members.items);
}

static void rebuild_submissions(struct undo *undo)
{
    struct db_bulk attempts = {0};
    id_list submissions = {0};

    for (size_t i = 0; i < undo->attempts.count; i++)
        db_bulk_add(&attempts, WITH(NUMBER(undo->attempts.items[i]), NUMBER(undo->writer.cluster)));
    db_read_ids(
        db_query_each(
            undo->db,
            "SELECT batch FROM results WHERE id = ?1 AND +cluster = ?2 AND batch IS NOT NULL",
            &attempts),
        &submissions);

    /* With its repeats, the list tells roughly how many attempts a part of it has. */
    VECTOR_SORT(&submissions, id_list_compare);
    for (size_t first = 0, end; first < submissions.count; first = end) {
        for (end = first + 1;
             end < submissions.count && (end - first < ATTEMPTS_PER_SET ||
                                         submissions.items[end] == submissions.items[end - 1]);)
            end++;

        id_list some = {submissions.items + first, end - first, 0};
        id_list_sort(&some);
        rebuild_some_submissions(undo, &some);
    }
    free(submissions.items);
}

static void delete_empty_attempts(const struct undo *undo)
{
    struct db_bulk ids = as_bulk(&undo->attempts);

    db_delete(undo->db, "results",
              "id = ?1 AND batch IS NULL AND NOT EXISTS (SELECT 1 FROM placement_events WHERE "
              "result = ?1)",
              &ids);
}

/* Hosts stay, as names that no read shows, since a running loader remembers their ids. */
static void delete_cluster_if_empty(struct db *db, int64_t cluster)
{
    db_run(db, "DELETE FROM usage_totals WHERE cluster = ?1 AND results = 0",
           WITH(NUMBER(cluster)));
    db_run(db,
           "DELETE FROM clusters WHERE id = ?1"
           " AND NOT EXISTS (SELECT 1 FROM ticks WHERE cluster = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM import_ranges WHERE cluster = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM results WHERE cluster = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM streams JOIN hosts ON hosts.id = host"
           "  WHERE cluster = ?1)",
           WITH(NUMBER(cluster)));
}

static void release(struct undo *undo)
{
    tables_free_samples(&undo->restored);
    free(undo->attempts.items);
    free(undo);
}

bool imports_finish_undo(struct undo *undo, struct error *error)
{
    write_restored(undo);
    for (size_t i = 0; i < undo->poll_count; i++) {
        undo->writer.cluster = find_cluster(undo->db, undo->polls[i]);
        rebuild_submissions(undo);
    }
    writer_finish(&undo->writer);
    delete_empty_attempts(undo);
    for (size_t i = 0; i < undo->poll_count; i++)
        delete_cluster_if_empty(undo->db, find_cluster(undo->db, undo->polls[i]));
    return db_check(undo->db, error);
}

int64_t imports_commit_undo(struct undo *undo, struct error *error)
{
    const int64_t changed =
        store_end_writing(undo->store, error) ? (int64_t)undo->attempts.count : -1;
    release(undo);
    return changed;
}

void imports_cancel_undo(struct undo *undo)
{
    store_roll_back(undo->store);
    release(undo);
}
