#include "lib/store/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "lib/store/partitions.h"
#include "lib/store/schema.h"
#include "lib/store/sql.h"

#define BATCH_ROWS 4096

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
    VECTOR(bool) is_text;
    bool has_id;
    bool has_numeric;
    struct db_batch batch;
};

static void describe(struct transfer *transfer, struct table_copy *table)
{
    struct db_rows *rows =
        db_query(transfer->model, "SELECT name, type FROM pragma_table_info(?1) ORDER BY cid",
                 WITH(TEXT(table->name)));
    const char *suffix = strstr(table->name, "_samples");
    char *kind =
        memory_check(strndup(table->name, suffix != NULL ? (size_t)(suffix - table->name) : 0));
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "INSERT INTO %s (", table->name);
    while (db_next(rows)) {
        fprintf(out, "%s\"%s\"", table->is_text.count > 0 ? ", " : "", db_text(rows, 0));
        table->has_id |= table->is_text.count == 0 && strcmp(db_text(rows, 0), "id") == 0;
        table->has_numeric |= strcmp(db_text(rows, 1), "NUMERIC") == 0;
        VECTOR_PUSH(&table->is_text, strcmp(db_text(rows, 1), "TEXT") == 0);
    }
    for (size_t i = 0; i < table->is_text.count; i++)
        fputs(i > 0 ? ", ?" : ") VALUES (?", out);
    fputs(") ON CONFLICT DO NOTHING", out);
    table->insert_sql = db_keep(transfer->to->db, sql_end(&sql));
    table->kind = kind_find(kind);
    free(kind);
}

static void flush(struct transfer *transfer, struct table_copy *table)
{
    VECTOR(const char *) texts = {0};

    for (size_t i = 0; i < table->batch.values.count; i++)
        VECTOR_PUSH(&texts, table->batch.values.items[i].text);
    transfer->rows += db_run_each(transfer->to->db, table->insert_sql, &table->batch);
    for (size_t i = 0; i < texts.count; i++)
        free((void *)texts.items[i]);
    free((void *)texts.items);
    transfer->observe(transfer->context, table->name, transfer->rows);
}

static void copy_table(struct transfer *transfer, const char *name)
{
    struct db *from = transfer->from->db;
    struct table_copy table = {.name = name};
    struct error error;

    describe(transfer, &table);

    struct db_rows *rows =
        db_scan(from, db_keep(from, memory_printf("SELECT * FROM %s", name)), WITH_NOTHING);
    while (db_check(transfer->to->db, &error) && db_next(rows)) {
        for (int i = 0; i < (int)table.is_text.count; i++) {
            const char *text = table.is_text.items[i] ? db_text(rows, i) : NULL;

            VECTOR_PUSH(&table.batch.values,
                        text != NULL ? TEXT(memory_copy_text(text)) : NUMBER(db_number(rows, i)));
        }
        if (table.kind != NULL)
            partitions_prepare(transfer->to, table.kind, db_number(rows, 0));
        /* A bulk insert takes only integers and texts. */
        if (++table.batch.count == BATCH_ROWS || table.has_numeric)
            flush(transfer, &table);
    }
    db_stop(rows);
    flush(transfer, &table);
    if (table.has_id && db_is_postgres(transfer->to->db))
        db_script_own(
            transfer->to->db,
            memory_printf("SELECT setval(pg_get_serial_sequence('%s', 'id'), max(id)) FROM %s",
                          name, name));
    free(table.is_text.items);
}

int64_t transfer_store(struct store *from, struct store *to, transfer_observer *observe,
                       void *context, struct error *error)
{
    if (!store_begin_writing(to, error))
        return -1;
    if (db_ask(to->db, "SELECT 1 FROM ledger LIMIT 1", WITH_NOTHING) == 1) {
        error_set(error, "the store %s has lines already; copy into a new one", db_name(to->db));
        store_roll_back(to);
        return -1;
    }

    struct transfer transfer = {from, to, db_open_scratch(), observe, context, 0};
    schema_create(transfer.model);
    db_script(to->db, "DELETE FROM horizons; DELETE FROM places; DELETE FROM rejects");

    struct db_rows *tables = db_query(
        transfer.model, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid",
        WITH_NOTHING);
    while (db_next(tables))
        copy_table(&transfer, db_text(tables, 0));
    db_close(transfer.model);
    if (store_check(from, error))
        return store_end_writing(to, error) ? transfer.rows : -1;
    store_roll_back(to);
    return -1;
}
