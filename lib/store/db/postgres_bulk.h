/* PostgreSQL's bulk operations: a COPY for new rows, and else one statement over arrays. */
#ifndef GRIDLOG_STORE_DB_POSTGRES_BULK_H
#define GRIDLOG_STORE_DB_POSTGRES_BULK_H

#include <libpq-fe.h>

#include "lib/store/db/engine.h"

/* Its last column tells which row of the bulk each row answers, from 1. */
PGresult *postgres_query_each(struct db *db, const char *sql, const struct db_bulk *bulk);

/* As in struct engine. */
void postgres_describe(struct db *db, struct columns *columns);
int64_t postgres_insert(struct db *db, const struct db_table *table, const char *on_conflict,
                        const struct db_bulk *bulk);
int64_t postgres_delete(struct db *db, const char *table, const char *condition,
                        const struct db_bulk *bulk);

#endif
