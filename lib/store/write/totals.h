/*
 * Changes the all-time totals of each user and account, which spare `usage` from reading old
 * attempts. A submission or job counts once under each account that it has, and once under each
 * user.
 */
#ifndef GRIDLOG_STORE_WRITE_TOTALS_H
#define GRIDLOG_STORE_WRITE_TOTALS_H

#include "lib/store/db/db.h"

#define TOTALS(X) \
    X(TOTAL_ATTEMPTS, results) \
    X(TOTAL_CORE_MS, core_ms) \
    X(TOTAL_GPU_MS, gpu_ms) \
    X(TOTAL_ACCOUNT_SUBMISSIONS, account_batches) \
    X(TOTAL_ACCOUNT_JOBS, account_workunits) \
    X(TOTAL_OWNER_SUBMISSIONS, owner_batches) \
    X(TOTAL_OWNER_JOBS, owner_workunits) \
    X(TOTAL_CLAIMED_ATTEMPTS, claimed_results) \
    X(TOTAL_CLAIMED_CORE_MS, claimed_core_ms)

#define TOTAL_CONSTANT(constant, column) constant,
enum total { TOTALS(TOTAL_CONSTANT) TOTAL_COUNT };

/* Zero it to begin. */
struct totals_changes {
    void *by_key;
};

/* The amounts to add to, by enum total. */
wide_int *totals_change(struct totals_changes *changes, int64_t cluster, const char *owner,
                        const char *account);

/* It leaves the changes empty. */
void totals_write(struct db *db, struct totals_changes *changes);

#endif
