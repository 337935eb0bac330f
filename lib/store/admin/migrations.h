/*
 * Migrates a store to this program's version.
 * New tables and columns follow from the schema; only changes to existing rows need code here.
 */
#ifndef GRIDLOG_STORE_ADMIN_MIGRATIONS_H
#define GRIDLOG_STORE_ADMIN_MIGRATIONS_H

#include "lib/store/db/store.h"

struct store_versions {
    int64_t from; /* 0 if the store has no tables yet */
    int64_t to;
    int64_t added; /* tables and columns */
};

/* Each is one transaction. */
MUST_CHECK bool store_migrate(const char *location, struct store_versions *versions,
                              struct error *error);
MUST_CHECK bool store_migrate_opened(struct store *store, struct store_versions *versions,
                                     struct error *error);

#endif
