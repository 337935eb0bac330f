/* Runs PostgreSQL's bulk inserts as one binary COPY, and bulk deletes and queries as one join. */
#ifndef GRIDLOG_STORE_DB_POSTGRES_BULK_H
#define GRIDLOG_STORE_DB_POSTGRES_BULK_H

#include "lib/store/db/engine.h"

/*
 * A FROM item `each`, with a row for each row of the bulk: its arguments p1, p2… and `which`,
 * from 1. Its parameters are what postgres_bulk_column gives. Free both.
 */
char *postgres_bulk_as_table(const struct db_bulk *bulk);
char *postgres_bulk_column(const struct db_bulk *bulk, size_t column);

int64_t postgres_run_each(struct db *db, const char *sql, const struct db_bulk *bulk);

#endif
