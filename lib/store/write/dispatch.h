/* Passes each record of a batch that the ledger has not seen to the writer for its kind. */
#ifndef GRIDLOG_STORE_WRITE_DISPATCH_H
#define GRIDLOG_STORE_WRITE_DISPATCH_H

#include "lib/store/db/store.h"

/* Within a transaction. It reorders them, and returns how many gave the store something new. */
int64_t dispatch_records(struct store *store, struct record **records, size_t count);

#endif
