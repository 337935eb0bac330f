/* The SQLite engine, and the scratch databases that it provides to either kind of store. */
#ifndef GRIDLOG_STORE_DB_SQLITE_H
#define GRIDLOG_STORE_DB_SQLITE_H

#include "lib/store/db/db.h"

/* An empty SQLite database in memory, which spills into a temporary file without a name. */
struct db *sqlite_open_scratch(void);

/* Makes a scratch database a copy of an SQLite file. A failure is the scratch database's. */
void sqlite_copy_pages(struct db *file, struct db *scratch);

#endif
