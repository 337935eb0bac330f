/*
 * Tracks reloads, which read lines that were already loaded again, for data that the store lacks.
 * That is fields that an older loader did not know, or samples that were pruned by mistake. A
 * reload begins as a copy of the ledger's ranges, and a line leaves them when it comes again, so
 * it gives the rest exactly once.
 */
#ifndef GRIDLOG_STORE_WRITE_RELOADS_H
#define GRIDLOG_STORE_WRITE_RELOADS_H

#include "lib/store/db/db.h"
#include "lib/store/db/store.h"

/* What the store has of such lines. */
struct reload {
    int version;           /* it has the fields of this version; 0 for a line in no reload */
    struct cutoffs pruned; /* it had been pruned up to these */
};

/* Within a transaction. Each loader then reads its archive again. */
void reloads_begin(struct db *db, struct reload reload);

/*
 * For records in the order of stream and seq: takes those that are not new out of the reloads, and
 * sets found[i], which is zeroed, for each that was in one.
 */
void reloads_take(struct db *db, struct record *const *records, size_t count, const bool *is_new,
                  struct reload *found);

#endif
