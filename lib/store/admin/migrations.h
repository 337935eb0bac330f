/*
 * Migrates a store to this program's version.
 * New tables and columns follow from the schema; only changes to existing rows need code here.
 */
#ifndef GRIDLOG_STORE_ADMIN_MIGRATIONS_H
#define GRIDLOG_STORE_ADMIN_MIGRATIONS_H

#include "lib/store/db/store.h"

/* To begin, zero all but the observer, which is optional. */
struct migration {
    /* Is told that a table's rows have been moved up to `position` of `size`. */
    void (*observe)(const struct migration *migration, const char *table, int64_t position,
                    int64_t size);
    void *context;

    int64_t from; /* the version; 0 if the store has no tables yet */
    int64_t to;
    int64_t added; /* tables and columns */
    int64_t rows;  /* moved so far */
};

/*
 * The schema changes in one transaction. If rows then have to move, the store is closed to all
 * other programs until this has run to its end, which may take several tries.
 */
MUST_CHECK bool store_migrate(const char *location, struct migration *migration,
                              struct error *error);
MUST_CHECK bool store_migrate_opened(struct store *store, struct migration *migration,
                                     struct error *error);

#endif
