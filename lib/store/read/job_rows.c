#include "lib/store/read/job_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/store/db/internal.h"
#include "lib/store/read/acl.h"

struct marks {
    id_list jobs;
    struct host_span span;
    int64_t pruned_before;
};

static void read_marks(struct db *db, struct usable_rows *usable, struct marks *marks)
{
    struct db_rows *rows = db_scan(
        db, "SELECT cluster, job, result, hosts, first_at, last_at FROM job_marks", WITH_NOTHING);

    while (db_next(rows)) {
        if (db_number(rows, 2) != ABSENT)
            VECTOR_PUSH(&usable->stale, db_number(rows, 2));
        if (db_number(rows, 0) == usable->cluster && db_number(rows, 1) != ABSENT)
            VECTOR_PUSH(&marks->jobs, db_number(rows, 1));
        if (db_number(rows, 3) != ABSENT)
            host_span_add(&marks->span, (struct host_span){db_number(rows, 3), db_number(rows, 4),
                                                           db_number(rows, 5)});
        else
            marks->pruned_before = number_max(marks->pruned_before, db_number(rows, 5));
    }
}

struct usable_rows job_rows_find_usable(struct store *store, int64_t cluster, int64_t rules,
                                        int64_t now)
{
    struct usable_rows usable = {cluster, rules, now, {0}};
    struct db *db = store->db;
    struct marks marks = {0};
    struct db_bulk jobs = {0};

    read_marks(db, &usable, &marks);
    id_list_sort(&marks.jobs);
    for (size_t i = 0; i < marks.jobs.count; i++)
        db_bulk_add(&jobs, WITH(NUMBER(cluster), NUMBER(marks.jobs.items[i])));
    db_read_ids(db_query_each(
                    db, "SELECT id FROM results WHERE ident = 'j' || ?2 AND +cluster = ?1", &jobs),
                &usable.stale);
    if (marks.span.hosts != 0)
        db_read_ids(db_query(db,
                             "SELECT result FROM job_rows WHERE hosts & ?1 <> 0"
                             " AND " JOB_ROWS_IN_SPAN("?2", "?3"),
                             WITH(NUMBER(marks.span.hosts), NUMBER(marks.span.from),
                                  NUMBER(marks.span.to))),
                    &usable.stale);
    if (marks.pruned_before > 0)
        db_read_ids(db_query(db, "SELECT result FROM job_rows WHERE " JOB_ROWS_PRUNED("?1"),
                             WITH(NUMBER(marks.pruned_before))),
                    &usable.stale);
    id_list_sort(&usable.stale);
    free(marks.jobs.items);
    return usable;
}

#define SELECT_STARTED "SELECT result FROM job_rows WHERE cluster_id = ?1 AND started_ms <= ?3 AND "

id_list job_rows_find_unusable(struct store *store, const struct usable_rows *usable, int64_t from)
{
    id_list ids = {0};

    db_read_ids(db_scan(store->db,
                        SELECT_STARTED "rules = ?2 AND valid_ms > ?3"
                                       " UNION ALL " SELECT_STARTED "rules < ?2 AND valid_ms >= ?4"
                                       " UNION ALL " SELECT_STARTED "rules > ?2 AND valid_ms >= ?4",
                        WITH(NUMBER(usable->cluster), NUMBER(usable->rules), NUMBER(usable->now),
                             NUMBER(from))),
                &ids);
    if (usable->stale.count > 0)
        VECTOR_APPEND(&ids, usable->stale.items, usable->stale.count);
    id_list_sort(&ids);
    return ids;
}

struct job_entry job_rows_read_entry(struct db_rows *rows)
{
    const struct attempt_row attempt = attempt_row_read(rows);

    return (struct job_entry){db_number(rows, ATTEMPT_ROW_COLUMN_COUNT + 1),
                              attempt_row_copy(&attempt),
                              memory_copy_text(db_text(rows, ATTEMPT_ROW_COLUMN_COUNT)), NULL};
}

void job_rows_read_entries(struct store *store, int64_t cluster, const int64_t *ids, size_t count,
                           job_entries *entries)
{
    const char *sql = acl_statement(store, cluster,
                                    "SELECT " JOB_ENTRY_COLUMNS " FROM results WHERE id = ?1"
                                    " AND +cluster = ?2 AND weight > 0",
                                    "");
    struct db_bulk bulk = {0};

    for (size_t i = 0; i < count; i++)
        db_bulk_add(&bulk, WITH(NUMBER(ids[i]), NUMBER(cluster)));
    for (struct db_rows *rows = db_query_each(store->db, sql, &bulk); db_next(rows);)
        VECTOR_PUSH(entries, job_rows_read_entry(rows));
}

void job_rows_read_usable(struct store *store, const struct usable_rows *usable,
                          job_entries *entries)
{
    id_list asked = {0};
    struct db_bulk bulk = {0};

    /* No row is valid before its attempt has ended. */
    for (size_t i = 0; i < entries->count; i++) {
        if (entries->items[i].attempt->settled <= usable->now) {
            db_bulk_add(&bulk, WITH(NUMBER(entries->items[i].attempt->id)));
            VECTOR_PUSH(&asked, (int64_t)i);
        }
    }

    struct db_rows *rows = db_query_each(
        store->db, "SELECT result" JOB_ROW_COLUMNS " FROM job_rows WHERE result = ?1", &bulk);
    while (db_next(rows) && asked.items != NULL) {
        const struct job_row row = job_row_read_all(rows, 1);

        if (row.of[ROW_RULES] == usable->rules && row.of[ROW_VALID_FROM] <= usable->now &&
            !id_list_has(usable->stale.items, usable->stale.count, row.of[ROW_ATTEMPT]))
            entries->items[asked.items[db_which(rows)]].row = job_row_copy(&row);
    }
    free(asked.items);
}

void job_rows_clear_entries(job_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        free(entries->items[i].attempt);
        free(entries->items[i].ident);
        free(entries->items[i].row);
    }
    entries->count = 0;
}
