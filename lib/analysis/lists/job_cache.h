/* Fills the store's job rows, which the programs that change the store do after each change. */
#ifndef GRIDLOG_ANALYSIS_JOB_CACHE_H
#define GRIDLOG_ANALYSIS_JOB_CACHE_H

#include "lib/config/thresholds.h"
#include "lib/store/db/store.h"

enum job_cache_work {
    JOB_CACHE_STALE,    /* the rows that are missing, or that a change has made stale */
    JOB_CACHE_OUTDATED, /* and those of other thresholds or rules */
};

struct job_cache_progress {
    int64_t rows;
    bool has_more;
    bool is_busy; /* another program is at it, so nothing was done */
};

/* Writes one batch of rows. */
MUST_CHECK bool job_cache_step(struct store *store, const struct thresholds *thresholds,
                               enum job_cache_work work, struct job_cache_progress *progress,
                               struct error *error);

#endif
