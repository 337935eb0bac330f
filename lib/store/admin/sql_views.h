/* The views for a site's own SQL, which docs/sql.md promises to keep. Columns are only appended. */
#ifndef GRIDLOG_STORE_ADMIN_SQL_VIEWS_H
#define GRIDLOG_STORE_ADMIN_SQL_VIEWS_H

#include "lib/store/db/db.h"

/* Makes them, or brings them up to date. */
void sql_views_create(struct db *db);

#endif
