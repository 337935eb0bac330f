/* What postgres.c and postgres_bulk.c share. */
#ifndef GRIDLOG_STORE_DB_POSTGRES_H
#define GRIDLOG_STORE_DB_POSTGRES_H

#include <libpq-fe.h>

#include "lib/store/db/engine.h"

/* Whether the result is a success; else the database fails with its message. */
bool postgres_check(struct db *db, const PGresult *result);

/* Runs PostgreSQL's own SQL. Returns the rows that the last statement changed. */
int64_t postgres_execute(struct db *db, const char *sql);

/*
 * A FROM item `each`, with a row for each of the batch: its arguments p1, p2… and `which`, from 1.
 * Its parameters are what postgres_list_column gives. Free both.
 */
char *postgres_name_batch(const struct db_batch *batch);
char *postgres_list_column(const struct db_batch *batch, size_t column);

int64_t postgres_run_each(struct db *db, const char *sql, const struct db_batch *batch);

#endif
