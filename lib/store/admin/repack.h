/*
 * Moves the samples, summaries and profiles of a store of version 1 into the tables of version 2.
 * The old tables are renamed and then emptied in small transactions, so it can stop at any point,
 * and the space that they give up is used again.
 */
#ifndef GRIDLOG_STORE_ADMIN_REPACK_H
#define GRIDLOG_STORE_ADMIN_REPACK_H

#include "lib/store/admin/migrations.h"

/* Renames the old tables, within a transaction. False if the store has none. */
bool repack_begin(struct store *store);

/* Moves all that is left, outside any transaction. */
MUST_CHECK bool repack_finish(struct store *store, struct migration *migration,
                              struct error *error);

#endif
