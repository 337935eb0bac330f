/* Copying the rows of a whole store, within one engine or from one to the other. */
#ifndef GRIDLOG_STORE_ADMIN_TRANSFER_H
#define GRIDLOG_STORE_ADMIN_TRANSFER_H

#include <stdint.h>

#include "lib/store/db/store.h"

typedef void transfer_observer(void *context, const char *table, int64_t rows_in_all);

/*
 * Replaces every row of `to`, within its transaction, and returns how many it now has. The caller
 * checks both stores.
 */
int64_t transfer_rows(struct store *from, struct store *to, transfer_observer *observe,
                      void *context);

#endif
