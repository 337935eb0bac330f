#include "lib/store/admin/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/db/partitions.h"
#include "lib/store/db/schema.h"
#include "lib/store/db/sqlite.h"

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
    const char *name;
    const struct kind *kind; /* if it holds samples */
    const char *insert_sql;
    const char *select_sql;
    VECTOR(bool) is_text;
    bool has_id;
    bool has_numeric;
    struct db_bulk bulk;
    VECTOR(char *) texts; /* the bulk's */
};

static void describe(struct transfer *transfer, struct table_copy *table)
{
    struct db_rows *rows =
        db_query(transfer->model, "SELECT name, type FROM pragma_table_info(?1) ORDER BY cid",
                 WITH(TEXT(table->name)));
    const char *suffix = strstr(table->name, "_samples");
    char *kind =
        memory_check(strndup(table->name, suffix != NULL ? (size_t)(suffix - table->name) : 0));
    struct sql names;
    struct sql marks;
    FILE *names_out = sql_begin(&names);
    FILE *marks_out = sql_begin(&marks);

    while (db_next(rows)) {
        const char *comma = table->is_text.count > 0 ? ", " : "";

        fprintf(names_out, "%s\"%s\"", comma, db_text(rows, 0));
        fprintf(marks_out, "%s?", comma);
        table->has_id |= table->is_text.count == 0 && strcmp(db_text(rows, 0), "id") == 0;
        table->has_numeric |= strcmp(db_text(rows, 1), "NUMERIC") == 0;
        VECTOR_PUSH(&table->is_text, strcmp(db_text(rows, 1), "TEXT") == 0);
    }

    char *columns = sql_end(&names);
    char *values = sql_end(&marks);
    table->select_sql =
        db_keep(transfer->from->db, memory_printf("SELECT %s FROM %s", columns, table->name));
    table->insert_sql = db_keep(
        transfer->to->db, memory_printf("INSERT INTO %s (%s) VALUES (%s) ON CONFLICT DO NOTHING",
                                        table->name, columns, values));
    free(values);
    free(columns);
    table->kind = kind_find(kind);
    free(kind);
}

static void flush(struct transfer *transfer, struct table_copy *table)
{
    transfer->rows += db_run_each(transfer->to->db, table->insert_sql, &table->bulk);
    while (table->texts.count > 0)
        free(table->texts.items[--table->texts.count]);
    transfer->observe(transfer->context, table->name, transfer->rows);
}

static void add_row(struct table_copy *table, struct db_rows *rows)
{
    for (int i = 0; i < (int)table->is_text.count; i++) {
        struct value value = db_value(rows, i, table->is_text.items[i]);

        if (table->is_text.items[i] && value.text != NULL) {
            VECTOR_PUSH(&table->texts, memory_copy_text(value.text));
            value.text = table->texts.items[table->texts.count - 1];
        }
        VECTOR_PUSH(&table->bulk.values, value);
    }
    table->bulk.count++;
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
    struct table_copy table = {.name = name};
    struct error error;

    describe(transfer, &table);
    /* After PostgreSQL's TRUNCATE, a reader with an older snapshot would see an empty table. */
    db_script_own(to, memory_printf("DELETE FROM %s", name));

    struct db_rows *rows = db_scan(transfer->from->db, table.select_sql, WITH_NOTHING);
    while (db_check(to, &error) && db_next(rows)) {
        add_row(&table, rows);
        if (table.kind != NULL)
            partitions_prepare(transfer->to, table.kind, db_number(rows, 0));
        /* A bulk insert takes only integers and texts. */
        if (table.bulk.count == BULK_ROWS || table.has_numeric)
            flush(transfer, &table);
    }
    db_stop(rows);
    flush(transfer, &table);
    if (table.has_id && db_is_postgres(to))
        advance_sequence(to, name);
    free((void *)table.texts.items);
    free(table.is_text.items);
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
