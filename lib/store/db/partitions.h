/*
 * PostgreSQL's daily partitions of the sample tables, which make pruning a day a DROP TABLE.
 * A time that has none goes to a default partition. In SQLite these do nothing.
 */
#ifndef GRIDLOG_STORE_DB_PARTITIONS_H
#define GRIDLOG_STORE_DB_PARTITIONS_H

#include "lib/store/db/internal.h"

/* Makes the partition for a sample if it is missing, unless its time is far from the present. */
void partitions_prepare(struct store *store, const struct kind *kind, int64_t at);

/* Drops those that end by this time, as far as no reader holds them. Returns how many. */
int64_t partitions_drop(struct db *db, const struct kind *kind, int64_t until);

#endif
