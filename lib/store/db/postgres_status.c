#include "lib/store/db/postgres_status.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

/* libpq's messages have several lines. */
void postgres_fail(struct db *db, const char *what, const char *message)
{
    char *line = memory_copy_text(message);
    size_t length = 0;

    for (const char *c = message; *c != '\0'; c++) {
        if (strchr("\n\t ", *c) == NULL)
            line[length++] = *c;
        else if (length > 0 && line[length - 1] != ' ' && c[strspn(c, "\n\t ")] != '\0')
            line[length++] = ' ';
    }
    line[length] = '\0';
    db_fail(db, "the store %s %s: %s", db->name, what, line);
    free(line);
}

/* Cardinality, data, a constraint, a limit such as an index row's size, or a trigger's exception.
 */
static bool is_data_error(const char *state)
{
    static const char *const classes[] = {"21", "22", "23", "54", "P0"};

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (strncmp(state, classes[i], 2) == 0)
            return true;
    }
    return false;
}

bool postgres_check(struct db *db, const PGresult *result)
{
    const ExecStatusType status = PQresultStatus(result);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *state = text_or_empty(PQresultErrorField(result, PG_DIAG_SQLSTATE));

    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN)
        return true;
    if (db->failed)
        return false;
    if (strcmp(state, "55P03") == 0)
        db_fail(db, "the store %s is locked by another program; try again later", db->name);
    if (strcmp(state, "42703") == 0 || strcmp(state, "42P01") == 0)
        db_fail_to_find(db, text_or_empty(primary));
    if (is_data_error(state))
        db_refuse(db, text_or_empty(primary));
    postgres_fail(db, PQstatus(db->connection) == CONNECTION_OK ? "failed" : "went away",
                  primary != NULL ? primary : PQerrorMessage(db->connection));
    db->has_deadlocked = strcmp(state, "40P01") == 0;
    return false;
}

int64_t postgres_count(struct db *db, PGresult *result)
{
    const int64_t changes = postgres_check(db, result) ? strtoll(PQcmdTuples(result), NULL, 10) : 0;

    PQclear(result);
    return changes;
}

int64_t postgres_execute(struct db *db, const char *sql)
{
    return db->failed ? 0 : postgres_count(db, PQexec(db->connection, sql));
}
