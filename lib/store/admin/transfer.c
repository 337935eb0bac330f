#include "lib/store/admin/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/admin/compression.h"
#include "lib/store/db/partitions.h"
#include "lib/store/db/sample_rows.h"
#include "lib/store/db/schema.h"
#include "lib/store/db/sqlite.h"
#include "lib/store/db/tables.h"

#define BULK_ROWS 4096

struct transfer {
    struct store *from;
    struct store *to;
    struct db *model; /* an empty store, which can be asked for its tables and columns */
    transfer_observer *observe;
    void *context;
    int64_t rows;
};

struct table_copy {
    struct db_table table;
    const struct kind *kind; /* if it holds samples */
    const char *select_sql;
    VECTOR(char) types; /* the first letter of each column's */
    bool has_id;
    struct db_bulk bulk;
};

static const struct kind *find_kind(struct db *db, const char *table)
{
    const struct kind *const *kind = record_kinds;

    while (*kind != NULL && strcmp(db_keep(db, tables_name(*kind)), table) != 0)
        kind++;
    return *kind != NULL && (*kind)->is_sample ? *kind : NULL;
}

static void describe(struct transfer *transfer, struct table_copy *copy)
{
    struct db *source = transfer->from->db;
    struct db_rows *rows =
        db_query(transfer->model, "SELECT name, type FROM pragma_table_info(?1) ORDER BY cid",
                 WITH(TEXT(copy->table.name)));
    struct sql names;
    struct sql values;

    sql_begin(&names);
    sql_begin(&values);
    while (db_next(rows)) {
        const char *comma = copy->types.count > 0 ? ", " : "";

        fprintf(names.out, "%s\"%s\"", comma, db_text(rows, 0));
        fprintf(values.out, "%skept.\"%s\"", comma, db_text(rows, 0));
        copy->has_id |= copy->types.count == 0 && strcmp(db_text(rows, 0), "id") == 0;
        VECTOR_PUSH(&copy->types, db_text(rows, 1)[0]);
    }
    copy->kind = find_kind(transfer->model, copy->table.name);
    copy->table.columns = db_keep(transfer->model, sql_end(&names));

    char *from = copy->kind != NULL && tables_is_narrow(copy->kind)
                     ? sample_rows_from(source, copy->kind)
                     : memory_printf(" FROM %s AS kept", copy->table.name);
    copy->select_sql = db_keep(source, memory_printf("SELECT %s%s", sql_end(&values), from));
    free(values.text);
    free(from);
}

static void flush(struct transfer *transfer, struct table_copy *copy)
{
    transfer->rows += db_insert(transfer->to->db, &copy->table, &copy->bulk);
    transfer->observe(transfer->context, copy->table.name, transfer->rows);
}

/* The bulk owns its bytes. */
static struct value copy_value(struct db_bulk *bulk, struct db_rows *rows, int column, char type)
{
    size_t size = 0;
    const void *bytes = type == 'B'   ? db_blob(rows, column, &size)
                        : type == 'T' ? db_text(rows, column)
                                      : NULL;

    if (bytes == NULL)
        return db_value(rows, column, type == 'T');
    if (type == 'T')
        return TEXT(db_bulk_own(bulk, memory_copy_text(bytes)));
    return BLOB(db_bulk_own(bulk, memcpy(memory_zeroed(size + 1, 1), bytes, size)), size);
}

static void add_row(struct table_copy *copy, struct db_rows *rows)
{
    for (int i = 0; i < (int)copy->types.count; i++)
        VECTOR_PUSH(&copy->bulk.values, copy_value(&copy->bulk, rows, i, copy->types.items[i]));
    copy->bulk.count++;
}

/* A rollback does not undo setval, so it must never lower the sequence. */
static void advance_sequence(struct db *db, const char *table)
{
    db_script_own(db, memory_printf("SELECT setval(serial, max(newest, nextval(serial)))"
                                    " FROM pg_get_serial_sequence('%s', 'id') AS serial,"
                                    " (SELECT max(id) AS newest FROM %s) AS ids"
                                    " WHERE newest IS NOT NULL",
                                    table, table));
}

static void copy_table(struct transfer *transfer, const char *name)
{
    struct db *to = transfer->to->db;
    struct table_copy table = {.table.name = name};
    struct error error;

    describe(transfer, &table);
    if (table.kind != NULL)
        compression_discard(transfer->to, table.kind);
    /* After PostgreSQL's TRUNCATE, a reader with an older snapshot would see an empty table. */
    db_script_own(to, memory_printf("DELETE FROM %s", name));

    struct db_rows *rows = db_scan(transfer->from->db, table.select_sql, WITH_NOTHING);
    while (db_check(to, &error) && db_next(rows)) {
        add_row(&table, rows);
        if (table.kind != NULL)
            partitions_prepare(transfer->to, table.kind, db_number(rows, 0));
        if (table.bulk.count == BULK_ROWS)
            flush(transfer, &table);
    }
    db_stop(rows);
    flush(transfer, &table);
    if (table.has_id && db_is_postgres(to))
        advance_sequence(to, name);
    free(table.types.items);
}

int64_t transfer_rows(struct store *from, struct store *to, transfer_observer *observe,
                      void *context)
{
    struct transfer transfer = {from, to, sqlite_open_scratch(), observe, context, 0};

    schema_create(transfer.model);

    struct db_rows *tables = db_query(
        transfer.model, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid",
        WITH_NOTHING);
    while (db_next(tables))
        copy_table(&transfer, db_text(tables, 0));
    db_close(transfer.model);
    return transfer.rows;
}
