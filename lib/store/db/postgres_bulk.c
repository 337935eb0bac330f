#include "lib/store/db/postgres_bulk.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/store/db/dialect.h"
#include "lib/store/db/postgres_status.h"

/* Fewer rows than this are quicker one by one. */
#define LEAST_BULK 12

#define UNIQUE_VIOLATION "23505"

char *postgres_bulk_as_table(const struct db_bulk *bulk)
{
    const size_t width = db_bulk_at(bulk, 0).count;
    struct sql sql;
    FILE *out = sql_begin(&sql);

    for (size_t i = 1; i <= width; i++)
        fprintf(out, "%s$%zu::bigint[]", i == 1 ? "unnest(" : ", ", i);
    fputs(") WITH ORDINALITY AS each (", out);
    for (size_t i = 1; i <= width; i++)
        fprintf(out, "p%zu, ", i);
    fputs("which)", out);
    return sql_end(&sql);
}

char *postgres_bulk_column(const struct db_bulk *bulk, size_t column)
{
    struct sql list;
    FILE *out = sql_begin(&list);

    for (size_t i = 0; i < bulk->count; i++) {
        const struct value *value = &db_bulk_at(bulk, i).values[column];

        fputc(i == 0 ? '{' : ',', out);
        if (db_is_null(value))
            fputs("NULL", out);
        else
            fprintf(out, "%" PRId64, value->number);
    }
    fputc('}', out);
    return sql_end(&list);
}

/* By each row's address: a join on the key itself would leave the plan to the statistics. */
static int64_t delete_each(struct db *db, const char *sql, const struct db_bulk *bulk)
{
    const size_t width = db_bulk_at(bulk, 0).count;
    const char *from = strstr(sql, "FROM ");
    char *chosen = dialect_translate(from, "each.p");
    char *each = postgres_bulk_as_table(bulk);
    char *whole = memory_printf("DELETE %.*s WHERE ctid = ANY (ARRAY(SELECT doomed.ctid FROM %s,"
                                " LATERAL (SELECT ctid %s OFFSET 0) AS doomed))",
                                (int)(strstr(from, " WHERE ") - from), from, each, chosen);
    char **lists = memory_zeroed(width, sizeof *lists);

    for (size_t i = 0; i < width; i++)
        lists[i] = postgres_bulk_column(bulk, i);

    PGresult *result =
        PQexecParams(db->connection, whole, (int)width, NULL, (const char **)lists, NULL, NULL, 0);
    const int64_t changes = postgres_check(db, result) ? strtoll(PQcmdTuples(result), NULL, 10) : 0;
    PQclear(result);
    for (size_t i = 0; i < width; i++)
        free(lists[i]);
    free((void *)lists);
    free(whole);
    free(each);
    free(chosen);
    return changes;
}

static char *encode_value(char *out, const struct value *value)
{
    const uint64_t number = htobe64((uint64_t)value->number);
    const bool is_null = db_is_null(value);
    const char *text = db_text_of(value);
    const size_t size = text != NULL ? strlen(text) : sizeof number;
    const uint32_t length = htobe32(is_null ? UINT32_MAX : (uint32_t)size);

    out = mempcpy(out, &length, sizeof length);
    if (text != NULL)
        return mempcpy(out, text, size);
    return is_null ? out : mempcpy(out, &number, sizeof number);
}

static void send_rows(PGconn *connection, const struct db_bulk *bulk)
{
    static const char header[19] = "PGCOPY\n\377\r\n";
    const uint16_t width = htobe16((uint16_t)db_bulk_at(bulk, 0).count);
    size_t size = sizeof header + (bulk->count + 1) * sizeof width;

    for (size_t i = 0; i < bulk->values.count; i++)
        size += 12 + strlen(text_or_empty(bulk->values.items[i].text));

    char *bytes = memory_check(malloc(size));
    char *out = mempcpy(bytes, header, sizeof header);
    for (size_t row = 0; row < bulk->count; row++) {
        const struct db_arguments arguments = db_bulk_at(bulk, row);

        out = mempcpy(out, &width, sizeof width);
        for (size_t i = 0; i < arguments.count; i++)
            out = encode_value(out, &arguments.values[i]);
    }
    out = mempcpy(out, "\377\377", 2);
    PQputCopyData(connection, bytes, (int)(out - bytes));
    PQputCopyEnd(connection, NULL);
    free(bytes);
}

/* The parts of an INSERT. Each is allocated, and the columns are without their parentheses. */
struct insert {
    char *table;
    char *columns;
    char *conflict;
};

/* False if it failed, or if a key was there already, which is no failure. */
static bool copy(struct db *db, const char *before, const char *table, const char *columns,
                 const struct db_bulk *bulk)
{
    char *sql =
        memory_printf("%s; COPY %s (%s) FROM STDIN (FORMAT binary)", before, table, columns);
    PGresult *result = PQexec(db->connection, sql);
    bool copied = postgres_check(db, result);

    free(sql);
    PQclear(result);
    if (!copied)
        return false;
    send_rows(db->connection, bulk);
    while ((result = PQgetResult(db->connection)) != NULL) {
        const char *state = text_or_empty(PQresultErrorField(result, PG_DIAG_SQLSTATE));

        copied = copied && strcmp(state, UNIQUE_VIOLATION) != 0 && postgres_check(db, result);
        PQclear(result);
    }
    return copied;
}

/* Nearly always every row is new, and then they need not be staged. */
static bool copy_directly(struct db *db, const struct insert *insert, const struct db_bulk *bulk)
{
    const bool copied = copy(db, "SAVEPOINT direct", insert->table, insert->columns, bulk);

    postgres_execute(db, copied ? "RELEASE direct" : "ROLLBACK TO direct; RELEASE direct");
    return copied;
}

static int64_t insert_staged(struct db *db, const struct insert *insert, const struct db_bulk *bulk)
{
    char *stage = memory_printf("pg_temp.staged_%s", insert->table);
    char *ready = memory_printf("CREATE TABLE IF NOT EXISTS %s (LIKE %s INCLUDING DEFAULTS);"
                                " TRUNCATE %s",
                                stage, insert->table, stage);
    char *sql = memory_printf("INSERT INTO %s AS old (%s) SELECT %s FROM %s %s", insert->table,
                              insert->columns, insert->columns, stage, insert->conflict);
    const int64_t changes =
        copy(db, ready, stage, insert->columns, bulk) ? postgres_execute(db, sql) : 0;

    free(sql);
    free(ready);
    free(stage);
    return changes;
}

int64_t postgres_run_each(struct db *db, const char *sql, const struct db_bulk *bulk)
{
    if (bulk->count < LEAST_BULK)
        return db_run_singly(db, sql, bulk);
    if (strncmp(sql, "DELETE", strlen("DELETE")) == 0)
        return delete_each(db, sql, bulk);

    const char *name = sql + strlen("INSERT INTO ");
    const char *columns = strchr(sql, '(') + 1;
    const struct insert insert = {memory_check(strndup(name, strcspn(name, " "))),
                                  memory_check(strndup(columns, strcspn(columns, ")"))),
                                  dialect_translate(strstr(sql, "ON CONFLICT"), "$")};
    int64_t changes = (int64_t)bulk->count;

    if (strstr(insert.conflict, "DO NOTHING") == NULL || !copy_directly(db, &insert, bulk))
        changes = db->failed ? 0 : insert_staged(db, &insert, bulk);
    free(insert.table);
    free(insert.columns);
    free(insert.conflict);
    return changes;
}
