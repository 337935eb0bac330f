#include "lib/store/admin/imports.h"

#include <stdlib.h>

#include "lib/base/times.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/store/write/attempts.h"
#include "lib/store/write/names.h"
#include "lib/store/write/slurm_jobs.h"
#include "lib/store/write/snapshots.h"

/* The writer holds its changes in memory, so they are written after this many attempts. */
#define ATTEMPTS_PER_WRITE 10000

struct undo {
    struct store *store;
    struct db *db;
    uint64_t stream;
    struct record *const *polls;
    size_t poll_count;
    id_list attempts; /* those with a snapshot of the import, in order */
    struct writer writer;
    struct table attempt_events;
    struct table placement_events;
    struct table poll_samples;
};

void imports_read(struct store *store, stored_imports *imports)
{
    struct db_rows *rows =
        db_query(store->db,
                 "SELECT stream, sum(last_seq - first_seq + 1), max(CASE WHEN EXISTS (SELECT 1"
                 "  FROM covers WHERE covers.cluster = hosts.cluster"
                 "  AND covers.last_at = ledger.last_at) THEN ledger.last_at ELSE ?2 END)"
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
        db_run(undo->db, "DELETE FROM covers WHERE cluster = ?1 AND first_at = ?2 AND last_at = ?3",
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
    *undo = (struct undo){store,
                          store->db,
                          stream,
                          polls,
                          poll_count,
                          .writer = writer_begin(store),
                          .attempt_events = tables_prepare(store->db, &kind_attempt),
                          .placement_events = tables_prepare(store->db, &kind_placement),
                          .poll_samples = tables_prepare(store->db, &kind_poll)};
    if (!check_unpruned(undo, error)) {
        imports_cancel_undo(undo);
        return NULL;
    }
    delete_lines(undo);
    return undo;
}

/* The attempt that an attempt or placement line is about, if the import stated it; else ABSENT. */
static int64_t find_changed(struct undo *undo, const struct record *line)
{
    char ident[ATTEMPT_IDENT_SIZE];

    attempt_row_ident(ident, line);

    const int64_t id =
        attempts_find(&undo->writer, ident,
                      record_get(line, line->kind == &kind_attempt ? (int)ATTEMPT_SUBMITTED
                                                                   : (int)PLACEMENT_SUBMITTED));
    return id_list_has(undo->attempts.items, undo->attempts.count, id) ? id : ABSENT;
}

void imports_restore(struct undo *undo, const struct record *line)
{
    struct writer *writer = &undo->writer;
    const bool is_poll = line->kind == &kind_poll;
    int64_t id = ABSENT;

    if (is_poll ? !record_is_from(line, SOURCE_IMPORT)
                : line->kind != &kind_attempt && line->kind != &kind_placement)
        return;
    writer->cluster = find_cluster(undo->db, line);
    if ((!is_poll && (id = find_changed(undo, line)) == ABSENT) ||
        !delivery_has_line(undo->store, line->stream, line->seq))
        return;
    writer->host = names_host(undo->store, writer->cluster, line->host, NEVER);
    if (is_poll)
        slurm_jobs_put_poll(writer, &undo->poll_samples, line);
    else if (line->kind == &kind_attempt)
        snapshots_put(undo->db, &undo->attempt_events, id, writer->host, line);
    else
        snapshots_put_placement(undo->db, &undo->placement_events, id, writer->host, line);
}

static void write_changes(struct undo *undo)
{
    const int64_t cluster = undo->writer.cluster;

    writer_finish(&undo->writer);
    undo->writer = writer_begin(undo->store);
    undo->writer.cluster = cluster;
}

/* With the rows that were merged into it. One that pruned attempts still count in stays. */
static void delete_submission(struct db *db, int64_t submission)
{
    db_run(db,
           "DELETE FROM batches WHERE (cluster, name) = (SELECT cluster, name FROM batches"
           "  WHERE id = ?1) AND (id = ?1 OR (opens IS NULL AND scope NOT LIKE '% of %'))"
           " AND NOT EXISTS (SELECT 1 FROM firsts WHERE batch = batches.id)",
           WITH(NUMBER(submission)));
}

/*
 * The import's lines may have joined two submissions, so each submission that it touched is taken
 * apart and made anew. Returns how many of them it took, from the first.
 */
static size_t rebuild_some_submissions(struct undo *undo, const int64_t *submissions, size_t count)
{
    id_list members = {0};
    size_t taken = 0;

    for (; taken < count && members.count < ATTEMPTS_PER_WRITE; taken++)
        db_read_ids(db_query(undo->db,
                             "SELECT id FROM results WHERE batch = ?1 ORDER BY submitted DESC",
                             WITH(NUMBER(submissions[taken]))),
                    &members);
    for (size_t i = 0; i < members.count; i++)
        attempts_withdraw(&undo->writer, members.items[i]);
    /* The changes name the submissions' ids, which SQLite gives out again. */
    write_changes(undo);
    for (size_t i = 0; i < taken; i++)
        delete_submission(undo->db, submissions[i]);
    for (size_t i = members.count; i-- > 0;) {
        slurm_jobs_claim_again(&undo->writer, members.items[i]);
        slurm_jobs_refresh(&undo->writer, members.items[i]);
    }
    write_changes(undo);
    free(members.items);
    return taken;
}

static void rebuild_submissions(struct undo *undo)
{
    id_list submissions = {0};

    for (size_t i = 0; i < undo->attempts.count; i++) {
        const int64_t submission =
            db_ask(undo->db, "SELECT batch FROM results WHERE id = ?1 AND +cluster = ?2",
                   WITH(NUMBER(undo->attempts.items[i]), NUMBER(undo->writer.cluster)));

        if (submission != ABSENT)
            VECTOR_PUSH(&submissions, submission);
    }
    id_list_sort(&submissions);
    for (size_t done = 0; done < submissions.count;)
        done += rebuild_some_submissions(undo, submissions.items + done, submissions.count - done);
    free(submissions.items);
}

static void delete_empty_attempts(const struct undo *undo)
{
    for (size_t i = 0; i < undo->attempts.count; i++) {
        const struct value id = NUMBER(undo->attempts.items[i]);

        db_run(undo->db,
               "DELETE FROM unfinished WHERE result = ?1"
               " AND NOT EXISTS (SELECT 1 FROM attempt_events WHERE result = ?1)",
               WITH(id));
        db_run(undo->db,
               "DELETE FROM results WHERE id = ?1 AND batch IS NULL"
               " AND NOT EXISTS (SELECT 1 FROM placement_events WHERE result = ?1)",
               WITH(id));
    }
}

/* Hosts stay, as names that no read shows, since a running loader remembers their ids. */
static void delete_cluster_if_empty(struct db *db, int64_t cluster)
{
    db_run(db, "DELETE FROM usage_totals WHERE cluster = ?1 AND results = 0",
           WITH(NUMBER(cluster)));
    db_run(db,
           "DELETE FROM clusters WHERE id = ?1"
           " AND NOT EXISTS (SELECT 1 FROM ticks WHERE cluster = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM covers WHERE cluster = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM results WHERE cluster = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM streams JOIN hosts ON hosts.id = host"
           "  WHERE cluster = ?1)",
           WITH(NUMBER(cluster)));
}

static void release(struct undo *undo)
{
    free(undo->attempts.items);
    free(undo);
}

bool imports_finish_undo(struct undo *undo, struct error *error)
{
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
