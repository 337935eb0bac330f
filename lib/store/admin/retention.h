/*
 * Prunes old rows from the store, tier by tier, but never counters, totals or the ledger.
 * So totals that only grow survive, and an old archive that is loaded again counts nothing twice.
 */
#ifndef GRIDLOG_STORE_ADMIN_RETENTION_H
#define GRIDLOG_STORE_ADMIN_RETENTION_H

#include "lib/store/admin/compression.h"
#include "lib/store/admin/cutoffs.h"

/* To begin, set the cutoffs and zero the rest. */
struct pruning {
    struct cutoffs cutoffs;
    int64_t rows;       /* deleted so far */
    int64_t partitions; /* dropped so far */

    /* The search for job data with no scheduler line. A repair's cutoff does not apply to it. */
    int64_t orphans_before;
    int64_t next_job;
    bool is_swept; /* it is over, or not needed */

    struct compression compression; /* of finished days, before the rows are deleted */
    struct error compression_error; /* is reported at the end */

    bool has_begun;
    bool is_done;
};

/* Does a part of it, small enough not to hold up a loader. */
MUST_CHECK bool retention_prune(struct store *store, struct pruning *pruning, struct error *error);

/*
 * Moves the cutoffs back to these where they have gone further, and begins a reload for the
 * samples and rollups between. `before` is where they were.
 */
MUST_CHECK bool retention_move_back(struct store *store, struct cutoffs wanted,
                                    struct cutoffs *before, struct error *error);

/* If a repair found all ended jobs pruned: the time up to which they are. Else ABSENT. */
int64_t retention_jobs_lost_at(struct store *store);

#endif
