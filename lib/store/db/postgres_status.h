/* Running a statement on PostgreSQL, and turning the server's errors into the store's. */
#ifndef GRIDLOG_STORE_DB_POSTGRES_STATUS_H
#define GRIDLOG_STORE_DB_POSTGRES_STATUS_H

#include <libpq-fe.h>

#include "lib/store/db/engine.h"

/* Fails with "the store NAME WHAT: MESSAGE", on one line. */
void postgres_fail(struct db *db, const char *what, const char *message);

/* Whether the result is a success; else the database fails with its message. */
bool postgres_check(struct db *db, const PGresult *result);

/* Runs PostgreSQL's own SQL. Returns the rows that the last statement changed. */
int64_t postgres_execute(struct db *db, const char *sql);

/* Checks a statement's result, which it frees, and returns the rows that it changed. */
int64_t postgres_count(struct db *db, PGresult *result);

#endif
