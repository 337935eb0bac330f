#include "lib/store/db/postgres_bulk.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/store/db/dialect.h"
#include "lib/store/db/postgres_encoding.h"
#include "lib/store/db/postgres_status.h"

/* For fewer rows than this, a COPY's three round trips cost more than it saves. */
#define LEAST_COPY_ROWS 32

#define UNIQUE_VIOLATION "23505"

/* Citus gives this for any error of a worker's in a COPY. The INSERT that follows tells which. */
#define INTERNAL_ERROR "XX000"

void postgres_describe(struct db *db, struct columns *columns)
{
    PGresult *result = PQprepare(db->connection, "", columns->sql, 0, NULL);

    if (postgres_check(db, result)) {
        PQclear(result);
        result = PQdescribePrepared(db->connection, "");
        postgres_check(db, result);
    }
    for (int i = 0; i < PQnfields(result); i++)
        VECTOR_PUSH(&columns->of, (struct column){memory_copy_text(PQfname(result, i)),
                                                  postgres_column_type(PQftype(result, i))});
    PQclear(result);
}

/* Runs a statement, which it frees, with an array for each column. It is planned for their size. */
static PGresult *execute(struct db *db, char *sql, const struct db_bulk *bulk,
                         const struct columns *columns)
{
    struct parameters arrays = postgres_encode_arrays(bulk, columns);
    PGresult *result =
        PQexecParams(db->connection, sql, arrays.count, arrays.types,
                     (const char *const *)arrays.values, arrays.sizes, arrays.formats, 0);

    postgres_free_parameters(&arrays);
    free(sql);
    return result;
}

/* Prints FROM items that run a query for each row of the bulk. Its rows are `answer`. */
static void print_each(FILE *out, const char *query, const struct db_bulk *bulk)
{
    const size_t width = db_bulk_at(bulk, 0).count;
    char *translated = dialect_translate(query, "each.p");

    for (size_t i = 1; i <= width; i++)
        fprintf(out, "%s$%zu", i == 1 ? "unnest(" : ", ", i);
    fputs(") WITH ORDINALITY AS each (", out);
    for (size_t i = 1; i <= width; i++)
        fprintf(out, "p%zu, ", i);
    /* OFFSET keeps the planner from making a join of it, which could change the order. */
    fprintf(out, "which), LATERAL (%s OFFSET 0) AS answer", translated);
    free(translated);
}

PGresult *postgres_query_each(struct db *db, const char *sql, const struct db_bulk *bulk)
{
    struct sql whole;
    FILE *out = sql_begin(&whole);

    fputs("SELECT answer.*, each.which FROM ", out);
    print_each(out, sql, bulk);
    return execute(db, sql_end(&whole), bulk, NULL);
}

/* By each row's address, so that the time does not grow with the table. */
int64_t postgres_delete(struct db *db, const char *table, const char *condition,
                        const struct db_bulk *bulk)
{
    char *query = memory_printf("SELECT ctid FROM %s WHERE %s", table, condition);
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT answer.ctid FROM ", table);
    print_each(out, query, bulk);
    fputs("))", out);
    free(query);
    return postgres_count(db, execute(db, sql_end(&sql), bulk, NULL));
}

/* False if it failed, or if a key was there already, which is no failure. */
static bool send_rows(struct db *db, const char *bytes, size_t size)
{
    bool is_copied = true;

    PQputCopyData(db->connection, bytes, (int)size);
    PQputCopyEnd(db->connection, NULL);
    for (PGresult *result; (result = PQgetResult(db->connection)) != NULL; PQclear(result)) {
        const char *state = text_or_empty(PQresultErrorField(result, PG_DIAG_SQLSTATE));

        is_copied = is_copied && strcmp(state, UNIQUE_VIOLATION) != 0 &&
                    strcmp(state, INTERNAL_ERROR) != 0 && postgres_check(db, result);
    }
    return is_copied;
}

/* All of the rows, or none. */
static bool copy(struct db *db, const struct db_table *table, const struct columns *columns,
                 const struct db_bulk *bulk)
{
    size_t size;
    char *bytes = postgres_encode_rows(bulk, columns, &size);

    if (bytes == NULL)
        return false;

    char *sql = memory_printf("SAVEPOINT bulk; COPY %s (%s) FROM STDIN (FORMAT binary)",
                              table->name, table->columns);
    postgres_execute(db, sql);

    const bool is_copied = !db->failed && send_rows(db, bytes, size);
    postgres_execute(db, is_copied ? "RELEASE bulk" : "ROLLBACK TO bulk; RELEASE bulk");
    free(sql);
    free(bytes);
    return is_copied;
}

int64_t postgres_insert(struct db *db, const struct db_table *table, const char *on_conflict,
                        const struct db_bulk *bulk)
{
    const struct columns *columns = db_describe(db, table->name, table->columns);

    if (!db->failed && on_conflict == NULL && bulk->count >= LEAST_COPY_ROWS &&
        copy(db, table, columns, bulk))
        return (int64_t)bulk->count;
    if (db->failed)
        return 0;

    char *clause = dialect_translate(on_conflict != NULL ? on_conflict : "DO NOTHING", "$");
    struct sql sql;
    FILE *out = sql_begin(&sql);

    fprintf(out, "INSERT INTO %s AS old (%s) SELECT ", table->name, table->columns);
    for (size_t i = 1; i <= columns->of.count; i++)
        fprintf(out, "%sunnest($%zu)", i == 1 ? "" : ", ", i);
    /* Citus reports the rows that were offered, so those that were new are counted here. */
    fprintf(out, " ON CONFLICT %s%s", clause, on_conflict == NULL ? " RETURNING 1" : "");
    free(clause);

    PGresult *result = execute(db, sql_end(&sql), bulk, columns);
    const int64_t returned = PQntuples(result);
    const int64_t reported = postgres_count(db, result);
    return on_conflict == NULL ? returned : reported;
}
