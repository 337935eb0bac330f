#include "lib/store/db/sqlite.h"

#include <errno.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store/db/engine.h"

#define APPLICATION_ID 0x67726964 /* "grid" */

/* Of the write-ahead log, in pages of 4 kB. The first pause for readers lasts 4 s at most. */
#define CHECKPOINT_PAGES 8192
#define MOST_LOG_PAGES 12288
#define PAGES_PER_MS 3
#define LONGEST_PAUSE_MS (30 * SECOND_MS)

static void fail(struct db *db, int code)
{
    const char *cause = sqlite3_errmsg(db->connection);

    switch (code & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        db_fail(db, "the store %s is locked by another program; try again later", db->name);
        break;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        db_fail(db,
                "the store %s is corrupt or not a database (%s); check the path, or move it "
                "aside and load the archive into a new store",
                db->name, cause);
        break;
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
        db_fail(db,
                "cannot %s the store %s (%s); check the permissions of its folder and of its "
                "-wal and -shm files",
                db->mode == STORE_READ ? "read" : "write", db->name, cause);
        break;
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        db_refuse(db, cause);
        break;
    default:
        if (strstr(cause, "no such column") != NULL || strstr(cause, "no such table") != NULL ||
            strstr(cause, "has no column") != NULL)
            db_fail_to_find(db, cause);
        else if (strcmp(cause, "integer overflow") == 0)
            db_refuse(db, cause);
        else
            db_fail(db, "the store %s failed: %s", db->name, cause);
    }
}

static bool expect(struct db *db, int code, int wanted)
{
    if (code != wanted)
        fail(db, code);
    return code == wanted;
}

static void check_path(struct db *db, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 && errno == ENOENT) {
        if (db->mode != STORE_WRITE)
            db_fail(db,
                    "the store %s is missing (it does not exist); name one with --db, "
                    "GRIDLOG_DB or the config, or make one with 'gridlog load'",
                    path);
    } else if (access(path, db->mode == STORE_READ ? R_OK : R_OK | W_OK) != 0) {
        db_fail(db, "cannot open the store %s: %s", path, strerror(errno));
    } else if (!S_ISREG(status.st_mode)) {
        db_fail(db, "the store %s is not a plain file", path);
    }
}

static void connect_to(struct db *db, const char *name, int flags)
{
    sqlite3 *connection;
    const int code = sqlite3_open_v2(name, &connection, flags | SQLITE_OPEN_NOMUTEX, NULL);
    int keep = 1;

    db->connection = connection;
    if (code != SQLITE_OK) {
        db_fail(db, "cannot open the store %s: %s", db->name,
                strerror(sqlite3_system_errno(connection)));
        return;
    }
    sqlite3_busy_timeout(connection, ENGINE_LOCK_WAIT_MS);
    /* Else the quoted name of a column that is missing would be taken for a text. */
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, 0, (int *)NULL);
    /* A reader who cannot write to the folder needs the -wal and -shm files to stay. */
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
}

static void open_file(struct db *db, const char *location)
{
    /* SQLite gives names like ":memory:" and "file:x" a meaning of its own. */
    char *name = memory_printf("%s%s", location[0] == '/' ? "" : "./", location);

    db->name = memory_copy_text(location);
    check_path(db, location);
    if (!db->failed)
        connect_to(db, name,
                   db->mode == STORE_READ ? SQLITE_OPEN_READONLY
                                          : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    free(name);
}

struct db *sqlite_open_scratch(void)
{
    struct db *db = db_make(&engine_sqlite, STORE_WRITE);

    db->name = memory_copy_text("in a temporary file");
    connect_to(db, "", SQLITE_OPEN_READWRITE);
    return db;
}

void sqlite_copy_pages(struct db *file, struct db *scratch)
{
    sqlite3_backup *backup =
        sqlite3_backup_init(scratch->connection, "main", file->connection, "main");
    const int code = backup != NULL ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;

    sqlite3_backup_finish(backup);
    expect(scratch, code, SQLITE_DONE);
}

static void close_file(struct db *db)
{
    sqlite3_close(db->connection);
}

static int64_t version(struct db *db)
{
    int moved = 0;

    /* In WAL mode SQLite would go on writing to a file that has lost its name. */
    sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved)
        db_fail(db, "the store %s was moved, deleted or replaced while it was open", db->name);
    return db_ask(db,
                  "SELECT CASE WHEN application_id = ?1 AND user_version > 0 THEN user_version"
                  " WHEN EXISTS (SELECT 1 FROM sqlite_master) THEN -1 ELSE 0 END"
                  " FROM pragma_application_id, pragma_user_version",
                  WITH(NUMBER(APPLICATION_ID)));
}

static void set_version(struct db *db, int64_t number)
{
    db_script_own(db, memory_printf("PRAGMA application_id = %d; PRAGMA user_version = %" PRId64,
                                    APPLICATION_ID, number));
}

static bool restart_log(sqlite3 *connection, int64_t wait_ms)
{
    const int64_t until = clock_steady_ms() + wait_ms;
    int code;

    /* SQLite's own wait would keep the other writers out. */
    sqlite3_busy_timeout(connection, 0);
    while ((code = sqlite3_wal_checkpoint_v2(connection, "main", SQLITE_CHECKPOINT_RESTART, NULL,
                                             NULL)) == SQLITE_BUSY &&
           clock_steady_ms() < until)
        sqlite3_sleep(10);
    sqlite3_busy_timeout(connection, ENGINE_LOCK_WAIT_MS);
    return code == SQLITE_OK;
}

/*
 * The write-ahead log starts over only at a moment when no reader uses it, which overlapping
 * readers never leave. So the writer pauses until those that use it now have ended. A reader that
 * outlasts the pause lets the log grow by half before the next, so that it cannot stop the loading.
 */
static int limit_log(void *context, sqlite3 *connection, const char *name, int pages)
{
    struct db *db = context;

    if (pages < CHECKPOINT_PAGES)
        db->outlasted_pages = 0;
    else if (pages < MOST_LOG_PAGES || pages < (int64_t)db->outlasted_pages * 3 / 2)
        sqlite3_wal_checkpoint(connection, name);
    else
        db->outlasted_pages =
            restart_log(connection, number_min(pages / PAGES_PER_MS, LONGEST_PAUSE_MS)) ? 0 : pages;
    return SQLITE_OK;
}

static void prepare_to_write(struct db *db)
{
    int code = SQLITE_BUSY;

    /* Two programs that make one store at once: here SQLite gives up without waiting. */
    for (int waited = 0; code == SQLITE_BUSY && waited < 1000; waited += 20) {
        const int64_t start = clock_steady_ms();

        code = sqlite3_exec(db->connection, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (code == SQLITE_BUSY)
            sqlite3_sleep(20);
        waited += (int)(clock_steady_ms() - start);
    }
    expect(db, code, SQLITE_OK);
    /* A power cut can undo the last commits, but with them the offset in the archive. */
    db_script(db, "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768;"
                  "PRAGMA journal_size_limit = 67108864");
    sqlite3_wal_hook(db->connection, limit_log, db);
}

static void script(struct db *db, const char *sql)
{
    expect(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL), SQLITE_OK);
}

static void begin(struct db *db)
{
    script(db, db->transaction == TRANSACTION_READ ? "BEGIN" : "BEGIN IMMEDIATE");
}

static void rollback(struct db *db)
{
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
}

static int bind_value(sqlite3_stmt *statement, int position, const struct value *value)
{
    if (db_is_blob(value))
        return sqlite3_bind_blob64(statement, position, value->text, db_size_of(value),
                                   SQLITE_STATIC);
    if (db_bytes_of(value) != NULL)
        return sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
    if (!db_is_null(value))
        return sqlite3_bind_int64(statement, position, value->number);
    return sqlite3_bind_null(statement, position);
}

static void start(struct db_rows *rows, struct db_arguments arguments)
{
    struct db *db = rows->db;

    if (rows->statement == NULL) {
        sqlite3_stmt *statement = NULL;

        expect(db, sqlite3_prepare_v2(db->connection, rows->sql, -1, &statement, NULL), SQLITE_OK);
        rows->statement = statement;
    }
    if (rows->way == WAY_EACH)
        arguments = db_bulk_at(&rows->bulk, rows->which);
    for (size_t i = 0; i < arguments.count && !db->failed; i++)
        expect(db, bind_value(rows->statement, (int)i + 1, &arguments.values[i]), SQLITE_OK);
}

static bool next(struct db_rows *rows)
{
    for (;;) {
        const int code = sqlite3_step(rows->statement);

        if (code == SQLITE_ROW)
            return true;
        if (!expect(rows->db, code, SQLITE_DONE) || ++rows->which >= rows->bulk.count)
            return false;
        sqlite3_reset(rows->statement);
        start(rows, WITH_NOTHING);
    }
}

static void stop(struct db_rows *rows)
{
    sqlite3_reset(rows->statement);
}

static void forget(struct db_rows *rows)
{
    sqlite3_finalize(rows->statement);
}

static int64_t changes(struct db_rows *rows)
{
    return sqlite3_changes(rows->db->connection);
}

static int64_t number(struct db_rows *rows, int column)
{
    sqlite3_value *value = sqlite3_column_value(rows->statement, column);

    return sqlite3_value_type(value) == SQLITE_NULL ? ABSENT : sqlite3_value_int64(value);
}

static const char *text(struct db_rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows->statement, column);
}

static const void *blob(struct db_rows *rows, int column, size_t *size)
{
    if (sqlite3_column_type(rows->statement, column) == SQLITE_NULL)
        return NULL;

    const void *bytes = sqlite3_column_blob(rows->statement, column);
    *size = (size_t)sqlite3_column_bytes(rows->statement, column);
    return *size > 0 ? bytes : "";
}

/* Any column takes any value, so only the names matter. */
static void describe(struct db *db, struct columns *columns)
{
    sqlite3_stmt *statement = NULL;

    expect(db, sqlite3_prepare_v2(db->connection, columns->sql, -1, &statement, NULL), SQLITE_OK);
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        VECTOR_PUSH(&columns->of,
                    (struct column){.name = memory_copy_text(sqlite3_column_name(statement, i))});
    sqlite3_finalize(statement);
}

/* Frees the text. */
static int64_t run_each(struct db *db, char *allocated_sql, const struct db_bulk *bulk)
{
    const char *sql = db_keep(db, allocated_sql);
    int64_t changed = 0;

    for (size_t i = 0; i < bulk->count; i++)
        changed += db_run(db, sql, db_bulk_at(bulk, i));
    return changed;
}

static int64_t insert(struct db *db, const struct db_table *table, const char *on_conflict,
                      const struct db_bulk *bulk)
{
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "INSERT INTO %s AS old (%s) VALUES (?", table->name, table->columns);
    for (size_t i = 1; i < db_bulk_at(bulk, 0).count; i++)
        fputs(", ?", out);
    fprintf(out, ") ON CONFLICT %s", on_conflict != NULL ? on_conflict : "DO NOTHING");
    return run_each(db, sql_end(&sql), bulk);
}

static int64_t delete_each(struct db *db, const char *table, const char *condition,
                           const struct db_bulk *bulk)
{
    return run_each(db, memory_printf("DELETE FROM %s WHERE %s", table, condition), bulk);
}

const struct engine engine_sqlite = {
    .open = open_file,
    .close = close_file,
    .version = version,
    .set_version = set_version,
    .prepare_to_write = prepare_to_write,
    .begin = begin,
    .rollback = rollback,
    .script = script,
    .start = start,
    .next = next,
    .stop = stop,
    .forget = forget,
    .changes = changes,
    .number = number,
    .text = text,
    .blob = blob,
    .describe = describe,
    .insert = insert,
    .delete = delete_each,
};
