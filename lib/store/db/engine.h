/* The interface that SQLite and PostgreSQL implement. Only `close` is called after a failure. */
#ifndef GRIDLOG_STORE_DB_ENGINE_H
#define GRIDLOG_STORE_DB_ENGINE_H

#include "lib/store/db/db.h"

/* How long a writer waits for another. */
#define ENGINE_LOCK_WAIT_MS 5000

/* An advisory lock that shared transactions hold together while they commit. */
#define ENGINE_COMMIT_LOCK "29117685391716200"

/* How a statement is run. Each way is prepared apart. */
enum way { WAY_ONCE, WAY_SCAN, WAY_EACH };

enum transaction { TRANSACTION_READ, TRANSACTION_SHARED, TRANSACTION_EXCLUSIVE };

/* A statement, and where it is in its rows. */
struct db_rows {
    struct db *db;
    const char *sql;
    enum way way;
    void *statement; /* the engine's; NULL until its first run */
    struct db_bulk bulk;
    size_t which;
};

/* How a column's values go to a server. */
enum column_type {
    COLUMN_INT16,
    COLUMN_INT32,
    COLUMN_INT64,
    COLUMN_NUMBER,
    COLUMN_TEXT,
    COLUMN_BLOB
};

struct column {
    char *name;
    enum column_type type;
};

/* The columns that a query gives. */
struct columns {
    char *sql;
    VECTOR(struct column) of;
};

struct db {
    const struct engine *engine;
    void *connection;
    char *name;
    enum store_mode mode;
    VECTOR(struct db_rows *) prepared;
    VECTOR(char *) kept;
    VECTOR(struct columns *) described;
    struct db_rows no_rows;
    struct lookups *lookups; /* NULL unless they are being gathered */
    int64_t version_writer;  /* PostgreSQL's transaction that set the version; 0 until known */
    int outlasted_pages;     /* of SQLite's log when a reader last outlasted a pause, or 0 */
    bool failed;
    bool has_refused;
    bool has_deadlocked;
    enum transaction transaction; /* the last that began */
    struct error failure;
};

struct engine {
    bool is_postgres;

    /* Sets the name, and the connection if there is anything to close. */
    void (*open)(struct db *db, const char *location);
    void (*close)(struct db *db);
    int64_t (*version)(struct db *db);
    void (*set_version)(struct db *db, int64_t version);
    void (*prepare_to_write)(struct db *db);
    void (*begin)(struct db *db);
    void (*rollback)(struct db *db); /* also after a failure */
    void (*script)(struct db *db, const char *sql);

    /* For WAY_EACH the arguments are in rows->bulk. */
    void (*start)(struct db_rows *rows, struct db_arguments arguments);
    bool (*next)(struct db_rows *rows);
    void (*stop)(struct db_rows *rows); /* also after a failure, and when it is not running */
    void (*seek)(struct db_rows *rows, size_t row); /* only a server has it, for WAY_EACH */
    void (*forget)(struct db_rows *rows);
    int64_t (*changes)(struct db_rows *rows);
    int64_t (*number)(struct db_rows *rows, int column);
    const char *(*text)(struct db_rows *rows, int column);
    const void *(*blob)(struct db_rows *rows, int column, size_t *size);

    void (*describe)(struct db *db, struct columns *columns);

    /* With what follows ON CONFLICT, or NULL if a conflict is unlikely, and does nothing. */
    int64_t (*insert)(struct db *db, const struct db_table *table, const char *on_conflict,
                      const struct db_bulk *bulk);
    int64_t (*delete)(struct db *db, const char *table, const char *condition,
                      const struct db_bulk *bulk);
};

extern const struct engine engine_sqlite;
extern const struct engine engine_postgres;

/* Not connected yet. */
struct db *db_make(const struct engine *engine, enum store_mode mode);

/* Keeps the first failure. */
void db_fail(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a failure over a table or column that the store lacks. */
void db_fail_to_find(struct db *db, const char *cause);

/* For a failure over the values of a statement. */
void db_refuse(struct db *db, const char *cause);

/* NULL unless the value is a text or a blob. */
static inline const char *db_bytes_of(const struct value *value)
{
    return value->text != db_least_integer ? value->text : NULL;
}

static inline bool db_is_blob(const struct value *value)
{
    return value->text != NULL && value->number < 0 && value->number != ABSENT;
}

/* Of a text or a blob. */
static inline size_t db_size_of(const struct value *value)
{
    return db_is_blob(value) ? (size_t)(-1 - value->number) : strlen(value->text);
}

static inline bool db_is_null(const struct value *value)
{
    return value->text == NULL && value->number == ABSENT;
}

struct db_arguments db_bulk_at(const struct db_bulk *bulk, size_t index);

/* The names and types of a list of a table's columns. They last until the next script. */
const struct columns *db_describe(struct db *db, const char *table, const char *list);
void db_forget_columns(struct db *db);

#endif
