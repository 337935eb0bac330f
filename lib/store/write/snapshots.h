/*
 * Storing the lines about an attempt as snapshots, which read/snapshots.h merges.
 *
 * The poller states all that it knows, so only its newest snapshot of the latest phase is kept.
 * Dumps have the columns that a site chose, so the newest of each phase and set of fields is.
 */
#ifndef GRIDLOG_STORE_WRITE_SNAPSHOTS_H
#define GRIDLOG_STORE_WRITE_SNAPSHOTS_H

#include "lib/record/kinds/attempt.h"
#include "lib/store/db/tables.h"

/* Each is false if the line says nothing new. */
bool snapshots_put(struct db *db, const struct table *table, int64_t attempt, int64_t host,
                   const struct record *line);
bool snapshots_put_placement(struct db *db, const struct table *table, int64_t attempt,
                             int64_t host, const struct record *placement);

/* Whether an import's snapshots may have replaced some that the poller took from accounting. */
bool snapshots_may_hide_sacct(struct db *db, uint64_t stream);

#endif
