/* Opening and closing the store: a database with gridlog's schema. */
#ifndef GRIDLOG_STORE_DB_STORE_H
#define GRIDLOG_STORE_DB_STORE_H

#include "lib/record/record.h"
#include "lib/store/db/mode.h"

struct store;

/* A location is the path of an SQLite file, or a postgresql:// URL. */
bool store_is_url(const char *location);

/* NULL, with the store untouched, if it is missing, locked, corrupt, foreign or too new. */
struct store *store_open(const char *location, enum store_mode mode, struct error *error);

/* Whether everything read so far is sound. After a failure, reads give no rows. */
MUST_CHECK bool store_check(struct store *store, struct error *error);

/* Whether it is still the store that was opened, and of this program's version. */
MUST_CHECK bool store_check_current(struct store *store, struct error *error);

/* For each tier, the time before which it is no longer kept; 0 if it is whole. */
struct cutoffs {
    int64_t of[TIER_COUNT];
};

/* How far the store has been pruned. */
struct cutoffs store_cutoffs(struct store *store);

void store_close(struct store *store);

#endif
