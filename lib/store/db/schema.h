/* Creating the tables, and adding those that an older store lacks. */
#ifndef GRIDLOG_STORE_DB_SCHEMA_H
#define GRIDLOG_STORE_DB_SCHEMA_H

#include "lib/store/db/db.h"

/* One number for both, so that no loader writes to a store that has fields which it would drop. */
#define SCHEMA_VERSION RECORD_VERSION

/* While a migration moves its rows. Earlier releases take that for a newer version. */
#define SCHEMA_UNFINISHED (1000000 + SCHEMA_VERSION)

/* It came with version 2. */
#define SCHEMA_TASKS_INDEX \
    "CREATE INDEX IF NOT EXISTS task_events_by_host ON task_events (host) WHERE cpus > 1"

/* Makes the tables of the newest version. */
void schema_create(struct db *db);

/* Adds the tables and columns of the newest version that the store lacks. Returns how many. */
int64_t schema_complete(struct db *db);

#endif
