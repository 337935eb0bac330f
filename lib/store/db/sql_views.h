/* The SQL views for a site's own queries (docs/sql.md). Columns are only ever appended. */
#ifndef GRIDLOG_STORE_DB_SQL_VIEWS_H
#define GRIDLOG_STORE_DB_SQL_VIEWS_H

#include "lib/store/db/db.h"

/* Makes them, or brings them up to date. */
void sql_views_create(struct db *db);

/*
 * In SQL, whether a cluster has a scheduler: it was polled or imported, or has an account's job.
 * There, the hours that wrapped tasks claim for an account are no part of any sum of hours.
 */
#define USAGE_HAS_SCHEDULER(cluster) \
    "(EXISTS (SELECT 1 FROM full_polls WHERE full_polls.cluster = " cluster ")" \
    " OR EXISTS (SELECT 1 FROM import_ranges WHERE import_ranges.cluster = " cluster ")" \
    " OR EXISTS (SELECT 1 FROM usage_totals AS totals WHERE totals.cluster = " cluster \
    "  AND totals.account <> '' AND totals.results > totals.claimed_results))"

#endif
