/*
 * Turns the small queries that code makes for each of many things into a few round trips.
 * The code is run on trial, where its lookups give no rows and are noted; those are fetched in
 * bulk; and it is run again, until it misses none. SQLite has no round trips, and misses nothing.
 */
#ifndef GRIDLOG_STORE_DB_LOOKUPS_H
#define GRIDLOG_STORE_DB_LOOKUPS_H

#include "lib/store/db/store.h"

struct db;
struct db_rows;
struct db_arguments;

/* As db_query, for a SELECT that db_query_each can run: so not of a distributed table. */
struct db_rows *db_lookup(struct db *db, const char *sql, struct db_arguments arguments);

/* Within a snapshot. False if lookups cannot be missed, so that no trial run is needed. */
bool lookups_begin(struct store *store);

/* How many have been missed so far. What was worked out while this rose is wrong. */
int64_t lookups_missed(const struct store *store);

/* Fetches those that were missed. */
void lookups_fetch(struct store *store);

/* From here on, one that was not fetched is a query of its own. */
void lookups_end_trials(struct store *store);

void lookups_end(struct store *store);

/* Runs a function that makes lookups and can be repeated, until it has missed none. */
void lookups_repeat(struct store *store, void (*read)(void *context), void *context);

#endif
