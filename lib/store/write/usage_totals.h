/* All-time totals for each user and account, which spare `usage` from reading old results. */
#ifndef GRIDLOG_STORE_WRITE_USAGE_TOTALS_H
#define GRIDLOG_STORE_WRITE_USAGE_TOTALS_H

#include "lib/store/db/db.h"

/* A batch or workunit counts once under each account that it has, and once under each user. */
enum total {
    TOTAL_RESULTS,
    TOTAL_CORE_MS,
    TOTAL_GPU_MS,
    TOTAL_ACCOUNT_BATCHES,
    TOTAL_ACCOUNT_WORKUNITS,
    TOTAL_OWNER_BATCHES,
    TOTAL_OWNER_WORKUNITS,
    TOTAL_CLAIMED_RESULTS,
    TOTAL_CLAIMED_CORE_MS,
    TOTAL_COUNT,
};

/* Changes to one row, gathered until another is wanted. Zero it to begin. */
struct totals_change {
    int64_t cluster;
    char *owner;
    char *account;
    wide_int of[TOTAL_COUNT];
};

/* The amounts to add to, for this user and account. They last until the next call. */
wide_int *usage_totals_of(struct db *db, struct totals_change *change, int64_t cluster,
                          const char *owner, const char *account);

void usage_totals_flush(struct db *db, struct totals_change *change);

#endif
