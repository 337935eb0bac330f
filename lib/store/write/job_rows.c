#include "lib/store/write/job_rows.h"

#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/write/job_packs.h"

#define MARKS_PER_BATCH 4096
#define RENEWED_PER_BATCH 1024

#define SELECT_MARKS_OF_ROWS \
    "SELECT cluster, job, id FROM job_rows CROSS JOIN results WHERE id = result AND "

/* Returns how many there were. */
static int64_t mark_rows(struct job_marks *marks, struct db_rows *rows)
{
    int64_t count = 0;

    for (; db_next(rows); count++)
        job_marks_add_attempt(marks, db_number(rows, 0), db_number(rows, 2), db_number(rows, 1));
    return count;
}

/* By job, so that a job that has many marks is judged once. */
static void read_marks(struct db *db, struct row_batch *batch, struct job_marks *marks)
{
    struct db_rows *rows = db_query(db,
                                    "SELECT id, cluster, job, result, hosts, first_at, last_at"
                                    " FROM job_marks ORDER BY job LIMIT ?1",
                                    WITH(NUMBER(MARKS_PER_BATCH)));

    while (db_next(rows)) {
        VECTOR_PUSH(&batch->marks, db_number(rows, 0));
        if (db_number(rows, 1) != ABSENT)
            job_marks_add_attempt(marks, db_number(rows, 1), db_number(rows, 3),
                                  db_number(rows, 2));
        else if (db_number(rows, 4) != ABSENT)
            job_marks_add_span(marks, (struct host_span){db_number(rows, 4), db_number(rows, 5),
                                                         db_number(rows, 6)});
        else
            job_marks_add_pruning(marks, db_number(rows, 6));
    }
    batch->has_more = batch->marks.count == MARKS_PER_BATCH;
}

/* A mark of hosts or of pruning can apply to any number of rows, so it becomes marks of those. */
static void find_follow_ups(struct db *db, struct row_batch *batch, const struct job_marks *marks)
{
    for (size_t i = 0; i < marks->spans.count; i++) {
        const struct host_span *span = &marks->spans.items[i];

        mark_rows(&batch->follow_ups,
                  db_query(db,
                           SELECT_MARKS_OF_ROWS "hosts & ?1 <> 0 AND " JOB_ROWS_IN_SPAN("?2", "?3"),
                           WITH(NUMBER(span->hosts), NUMBER(span->from), NUMBER(span->to))));
    }
    if (marks->pruned_before > 0)
        mark_rows(&batch->follow_ups, db_query(db, SELECT_MARKS_OF_ROWS JOB_ROWS_PRUNED("?1"),
                                               WITH(NUMBER(marks->pruned_before))));
    batch->has_more |= batch->follow_ups.jobs.count > 0;
}

#define NEWEST_WITH_RULES(comparison) \
    "SELECT cluster, job, id FROM (SELECT result FROM job_rows WHERE cluster_id = ?1" \
    " AND rules " comparison " ?2 ORDER BY rules DESC, valid_ms DESC LIMIT ?3) AS outdated" \
    " CROSS JOIN results WHERE id = result"

/* The newest first, since those are read most. */
static void mark_outdated(struct store *store, int64_t rules, struct row_batch *batch,
                          struct job_marks *marks)
{
    static const char *const queries[] = {NEWEST_WITH_RULES("<"), NEWEST_WITH_RULES(">")};
    grid_clusters clusters = {0};
    int64_t room = RENEWED_PER_BATCH;

    grid_read_clusters(store, &clusters);
    for (size_t i = 0; i < COUNT_OF(queries) * clusters.count && room > 0; i++)
        room -= mark_rows(marks, db_query(store->db, queries[i % COUNT_OF(queries)],
                                          WITH(NUMBER(clusters.items[i / COUNT_OF(queries)].id),
                                               NUMBER(rules), NUMBER(room))));
    batch->has_more |= room == 0;
    grid_free_clusters(&clusters);
}

static bool is_same_job(const struct job_mark *a, const struct job_mark *b)
{
    return a->job != ABSENT && a->job == b->job && a->cluster == b->cluster;
}

/* The attempts of one raw id are in the entries from `first` on. */
static void drop_if_running(struct row_batch *batch, size_t first)
{
    job_entries last = {batch->entries.items + first, batch->entries.count - first, 0};
    bool is_running = false;

    for (size_t i = 0; i < last.count; i++)
        is_running |= last.items[i].attempt->released == NEVER;
    if (!is_running)
        return;
    job_rows_clear_entries(&last);
    batch->entries.count = first;
}

#define SELECT_ENTRIES "SELECT " JOB_ENTRY_COLUMNS " FROM results WHERE weight > 0 AND "

/* The row of a job that is running has no figures, so its nodes' lines do not change it. */
static void read_by_raw_id(struct db *db, struct row_batch *batch, const struct job_marks *marks)
{
    const struct job_mark *items = marks->jobs.items;
    VECTOR(bool) is_for_lines = {0};
    struct db_bulk jobs = {0};

    /* The mark of a job's lines is the first of its marks. */
    for (size_t i = 0; i < marks->jobs.count; i++) {
        if (items[i].job != ABSENT &&
            (i + 1 == marks->jobs.count || !is_same_job(&items[i], &items[i + 1]))) {
            db_bulk_add(&jobs, WITH(NUMBER(items[i].cluster), NUMBER(items[i].job)));
            VECTOR_PUSH(&is_for_lines, items[i].attempt == ABSENT);
        }
    }

    struct db_rows *rows =
        db_query_each(db, SELECT_ENTRIES "ident = 'j' || ?2 AND +cluster = ?1", &jobs);
    for (bool has_row = db_next(rows); has_row && is_for_lines.items != NULL;) {
        const size_t which = db_which(rows);
        const size_t first = batch->entries.count;

        for (; has_row && db_which(rows) == which; has_row = db_next(rows))
            VECTOR_PUSH(&batch->entries, job_rows_read_entry(rows));
        if (is_for_lines.items[which])
            drop_if_running(batch, first);
    }
    free(is_for_lines.items);
}

static void read_entries(struct db *db, struct row_batch *batch, struct job_marks *marks)
{
    id_list *replaced = &batch->replaced;
    struct db_bulk others = {0};

    read_by_raw_id(db, batch, marks);
    for (size_t i = 0; i < batch->entries.count; i++)
        VECTOR_PUSH(replaced, batch->entries.items[i].attempt->id);
    id_list_sort(replaced);

    /* What remains is wrapped tasks, cancelled parts of arrays, and attempts that are deleted. */
    const size_t found = replaced->count;
    for (size_t i = 0; i < marks->jobs.count; i++) {
        const struct job_mark *mark = &marks->jobs.items[i];

        if (mark->attempt == ABSENT || id_list_has(replaced->items, found, mark->attempt))
            continue;
        VECTOR_PUSH(replaced, mark->attempt);
        db_bulk_add(&others, WITH(NUMBER(mark->attempt), NUMBER(mark->cluster),
                                  NUMBER(number_max(mark->job, -1))));
    }
    /* SQLite gives a deleted attempt's id to another, which has a mark of its own. */
    for (struct db_rows *rows = db_query_each(
             db, SELECT_ENTRIES "id = ?1 AND +cluster = ?2 AND coalesce(job, -1) = ?3", &others);
         db_next(rows);)
        VECTOR_PUSH(&batch->entries, job_rows_read_entry(rows));
}

/*
 * Citus commits on its workers after the coordinator, so a mark can be seen before its samples. The
 * loader keeps its locks until then. So this finds a transaction that has ended for the snapshot,
 * and still has the lock on its own id, which is the oldest of those that it has.
 */
#define IS_ANY_COMMITTING \
    "SELECT 1 FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock'" \
    " AND EXISTS (SELECT 1 FROM pg_extension WHERE extname = 'citus') GROUP BY virtualtransaction" \
    " HAVING max(age(transactionid)) > age(CAST(pg_snapshot_xmax(pg_current_snapshot()) AS xid))" \
    " AND max(age(transactionid)) NOT IN" \
    "  (SELECT age(CAST(pg_snapshot_xip(pg_current_snapshot()) AS xid))) LIMIT 1"

void job_rows_begin_batch(struct store *store, int64_t rules, struct row_batch *batch)
{
    struct db *db = store->db;
    struct job_marks marks = {0};

    *batch = (struct row_batch){0};
    db_begin(db, STORE_READ);
    /* Only to spare the work: a batch that another program is reading would not be written twice.
     */
    batch->is_busy =
        db_is_postgres(db) &&
        (db_ask(db, "SELECT pg_try_advisory_xact_lock(" DB_STORE_LOCK " + 1)", WITH_NOTHING) == 0 ||
         db_ask(db, IS_ANY_COMMITTING, WITH_NOTHING) == 1);
    if (batch->is_busy)
        return;
    batch->turn = number_max(db_ask(db, "SELECT turn FROM job_rows_turn", WITH_NOTHING), 0);
    read_marks(db, batch, &marks);
    if (rules != ABSENT && !batch->has_more)
        mark_outdated(store, rules, batch, &marks);
    job_marks_sort(&marks);
    find_follow_ups(db, batch, &marks);
    read_entries(db, batch, &marks);
    batch->has_due_packs = job_packs_are_due(db);
    job_marks_free(&marks);
}

static void delete_ids(struct db *db, const char *table, const char *condition, const id_list *ids)
{
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < ids->count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(ids->items[i])));
    db_delete(db, table, condition, &bulk);
}

static void write_batch(struct db *db, struct row_batch *batch)
{
    static const struct db_table table = {"job_rows", &JOB_ROW_COLUMNS[2], "result", NULL};
    struct db_bulk rows = {0};

    if (db_run(db,
               "INSERT INTO job_rows_turn AS old (one, turn) VALUES (1, ?1 + 1)"
               " ON CONFLICT (one) DO UPDATE SET turn = ?1 + 1 WHERE old.turn = ?1",
               WITH(NUMBER(batch->turn))) == 0) {
        batch->has_more = true;
        return;
    }
    delete_ids(db, "job_marks", "id = ?1", &batch->marks);
    job_packs_open(db, &batch->replaced, &batch->entries);
    delete_ids(db, "job_rows", "result = ?1", &batch->replaced);
    for (size_t i = 0; i < batch->entries.count; i++)
        job_row_write(batch->entries.items[i].row, &rows);
    db_insert(db, &table, &rows);
    job_marks_write(db, &batch->follow_ups);
    /* Last, so that a long import packs each hour once. */
    if (!batch->has_more)
        batch->has_more = job_packs_write_some(db);
}

bool job_rows_end_batch(struct store *store, struct row_batch *batch, struct error *error)
{
    bool is_written = store_end_writing(store, error);

    if (is_written && (batch->marks.count + batch->replaced.count > 0 || batch->has_due_packs)) {
        is_written = store_begin_shared(store, error);
        if (is_written) {
            write_batch(store->db, batch);
            is_written = store_end_writing(store, error);
        }
    }
    job_rows_clear_entries(&batch->entries);
    free(batch->entries.items);
    free(batch->marks.items);
    free(batch->replaced.items);
    job_marks_free(&batch->follow_ups);
    return is_written;
}
