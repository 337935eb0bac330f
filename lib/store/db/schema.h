/* The tables. docs/architecture.md says what each is for. */
#ifndef GRIDLOG_STORE_DB_SCHEMA_H
#define GRIDLOG_STORE_DB_SCHEMA_H

#include "lib/store/db/db.h"

/* One number for both, so that no loader writes to a store that has fields which it would drop. */
#define SCHEMA_VERSION RECORD_VERSION

/* Makes the tables of the newest version. */
void schema_create(struct db *db);

/* Adds the tables and columns of the newest version that the store lacks. Returns how many. */
int64_t schema_complete(struct db *db);

#endif
