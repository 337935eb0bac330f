#include "lib/store/db/db.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/store/db/engine.h"

const char db_least_integer[] = "-9223372036854775808";

void db_fail(struct db *db, const char *format, ...)
{
    if (db->failed)
        return;
    db->failed = true;
    db->has_refused = db->has_deadlocked = false;
    TEXT_FORMAT_INTO(db->failure.message, format);
}

void db_fail_to_find(struct db *db, const char *cause)
{
    db_fail(db, "the store %s lacks a table or column (%s); run 'gridlog db migrate'", db->name,
            cause);
}

void db_refuse(struct db *db, const char *cause)
{
    if (db->failed)
        return;
    db_fail(db, "the store %s refuses it: %s", db->name, cause);
    db->has_refused = true;
}

bool db_has_refused(const struct db *db)
{
    return db->has_refused;
}

bool db_has_deadlocked(const struct db *db)
{
    return db->has_deadlocked;
}

bool db_check(const struct db *db, struct error *error)
{
    if (db->failed)
        *error = db->failure;
    return !db->failed;
}

struct db *db_make(const struct engine *engine, enum store_mode mode)
{
    struct db *db = memory_zeroed(1, sizeof *db);

    db->engine = engine;
    db->mode = mode;
    db->no_rows.db = db;
    return db;
}

void db_close(struct db *db)
{
    for (size_t i = 0; i < db->prepared.count; i++) {
        if (db->prepared.items[i]->statement != NULL)
            db->engine->forget(db->prepared.items[i]);
        db_bulk_release(&db->prepared.items[i]->bulk);
        free(db->prepared.items[i]);
    }
    if (db->connection != NULL)
        db->engine->close(db);
    for (size_t i = 0; i < db->kept.count; i++)
        free(db->kept.items[i]);
    free((void *)db->kept.items);
    db_forget_columns(db);
    free((void *)db->prepared.items);
    free(db->name);
    free(db);
}

const char *db_name(const struct db *db)
{
    return db->name;
}

bool db_is_postgres(const struct db *db)
{
    return db->engine->is_postgres;
}

int64_t db_version(struct db *db)
{
    return db->failed ? ABSENT : db->engine->version(db);
}

void db_set_version(struct db *db, int64_t version)
{
    if (!db->failed)
        db->engine->set_version(db, version);
}

void db_prepare_to_write(struct db *db)
{
    if (!db->failed)
        db->engine->prepare_to_write(db);
}

static void begin(struct db *db, enum transaction transaction)
{
    db->has_refused = db->has_deadlocked = false;
    db->transaction = transaction;
    if (!db->failed)
        db->engine->begin(db);
}

void db_begin(struct db *db, enum store_mode mode)
{
    begin(db, mode == STORE_READ ? TRANSACTION_READ : TRANSACTION_EXCLUSIVE);
}

void db_begin_shared(struct db *db)
{
    begin(db, TRANSACTION_SHARED);
}

void db_commit(struct db *db)
{
    if (!db->failed && db_is_postgres(db) && db->transaction == TRANSACTION_SHARED)
        db->engine->script(db,
                           "SELECT pg_advisory_xact_lock_shared(" ENGINE_COMMIT_LOCK "); COMMIT");
    else if (!db->failed)
        db->engine->script(db, "COMMIT");
}

void db_rollback(struct db *db)
{
    for (size_t i = 0; i < db->prepared.count; i++)
        db_stop(db->prepared.items[i]);
    db->engine->rollback(db);
    db->failed = false;
}

void db_script(struct db *db, const char *sql)
{
    /* It may change a table. */
    db_forget_columns(db);
    if (!db->failed)
        db->engine->script(db, sql);
}

void db_script_own(struct db *db, char *allocated_sql)
{
    db_script(db, allocated_sql);
    free(allocated_sql);
}

const char *db_keep(struct db *db, char *allocated_sql)
{
    for (size_t i = 0; i < db->kept.count; i++) {
        if (strcmp(db->kept.items[i], allocated_sql) == 0) {
            free(allocated_sql);
            return db->kept.items[i];
        }
    }
    VECTOR_PUSH(&db->kept, allocated_sql);
    return allocated_sql;
}

static struct db_rows *find(struct db *db, const char *sql, enum way way)
{
    for (size_t i = 0; i < db->prepared.count; i++) {
        if (db->prepared.items[i]->sql == sql && db->prepared.items[i]->way == way)
            return db->prepared.items[i];
    }

    struct db_rows *rows = memory_zeroed(1, sizeof *rows);
    *rows = (struct db_rows){.db = db, .sql = sql, .way = way};
    VECTOR_PUSH(&db->prepared, rows);
    return rows;
}

static struct db_rows *start(struct db *db, const char *sql, enum way way,
                             struct db_arguments arguments)
{
    if (db->failed)
        return &db->no_rows;

    struct db_rows *rows = find(db, sql, way);
    db->engine->start(rows, arguments);
    return rows;
}

struct db_rows *db_query(struct db *db, const char *sql, struct db_arguments arguments)
{
    return start(db, sql, WAY_ONCE, arguments);
}

struct db_rows *db_scan(struct db *db, const char *sql, struct db_arguments arguments)
{
    return start(db, sql, WAY_SCAN, arguments);
}

bool db_next(struct db_rows *rows)
{
    if (rows->statement != NULL && !rows->db->failed && rows->db->engine->next(rows))
        return true;
    db_stop(rows);
    return false;
}

void db_stop(struct db_rows *rows)
{
    if (rows->statement != NULL)
        rows->db->engine->stop(rows);
    db_bulk_release(&rows->bulk);
}

int64_t db_run(struct db *db, const char *sql, struct db_arguments arguments)
{
    struct db_rows *rows = db_query(db, sql, arguments);

    while (db_next(rows))
        continue;
    return db->failed ? 0 : db->engine->changes(rows);
}

int64_t db_ask(struct db *db, const char *sql, struct db_arguments arguments)
{
    struct db_rows *rows = db_query(db, sql, arguments);
    const int64_t answer = db_next(rows) ? db_number(rows, 0) : ABSENT;

    db_stop(rows);
    return answer;
}

int64_t db_number(struct db_rows *rows, int column)
{
    return rows->db->engine->number(rows, column);
}

const char *db_text(struct db_rows *rows, int column)
{
    return rows->db->engine->text(rows, column);
}

const void *db_blob(struct db_rows *rows, int column, size_t *size)
{
    *size = 0;
    return rows->db->engine->blob(rows, column, size);
}

struct value db_value(struct db_rows *rows, int column, bool is_text)
{
    if (is_text)
        return TEXT(db_text(rows, column));

    const int64_t number = db_number(rows, column);
    return number == ABSENT && db_text(rows, column) != NULL ? ANY_NUMBER(number) : NUMBER(number);
}

void db_read_ids(struct db_rows *rows, id_list *ids)
{
    while (db_next(rows))
        VECTOR_PUSH(ids, db_number(rows, 0));
}

int id_list_compare(const void *left, const void *right)
{
    return number_compare(*(const int64_t *)left, *(const int64_t *)right);
}

void id_list_sort(id_list *ids)
{
    size_t kept = 0;

    VECTOR_SORT(ids, id_list_compare);
    for (size_t i = 0; i < ids->count; i++) {
        if (kept == 0 || ids->items[i] != ids->items[kept - 1])
            ids->items[kept++] = ids->items[i];
    }
    ids->count = kept;
}

bool id_list_has(const int64_t *ids, size_t count, int64_t id)
{
    return count > 0 && bsearch(&id, ids, count, sizeof id, id_list_compare) != NULL;
}

bool db_has_column(struct db *db, const char *table, const char *column)
{
    return db_ask(db,
                  db_is_postgres(db)
                      ? "SELECT 1 FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid"
                        " JOIN pg_namespace ON pg_namespace.oid = relnamespace"
                        " WHERE nspname = current_schema() AND relname = CAST(?1 AS name)"
                        " AND ?2 IN ('', CAST(attname AS TEXT))"
                      : "SELECT 1 FROM pragma_table_info(?1) WHERE ?2 IN ('', name)",
                  WITH(TEXT(table), TEXT(text_or_empty(column)))) == 1;
}

struct db_rows *db_query_each(struct db *db, const char *sql, struct db_bulk *bulk)
{
    const bool has_work = !db->failed && bulk->count > 0;
    struct db_rows *rows = has_work ? find(db, sql, WAY_EACH) : &db->no_rows;

    db_stop(rows);
    rows->bulk = *bulk;
    rows->which = 0;
    *bulk = (struct db_bulk){0};
    if (has_work)
        db->engine->start(rows, WITH_NOTHING);
    return rows;
}

size_t db_which(const struct db_rows *rows)
{
    return rows->which;
}
