/* Fills the store's job rows, which the programs that change the store do after each change. */
#ifndef GRIDLOG_ANALYSIS_JOB_CACHE_H
#define GRIDLOG_ANALYSIS_JOB_CACHE_H

#include "lib/config/thresholds.h"
#include "lib/store/db/store.h"

enum job_cache_work {
    JOB_CACHE_STALE,    /* the rows that are missing, or that a change has made stale */
    JOB_CACHE_OUTDATED, /* and those of other thresholds or rules */
};

/* Writes one batch of rows. `has_more` tells whether to call it again. */
MUST_CHECK bool job_cache_step(struct store *store, const struct thresholds *thresholds,
                               enum job_cache_work work, bool *has_more, struct error *error);

/*
 * Writes all stale rows, and renews outdated ones for about this long. No answer depends on the
 * rows, so a failure is only logged.
 */
void job_cache_fill(const char *location, const struct thresholds *thresholds, int64_t renewal_ms);

/* What a command that loads or prunes spends on outdated rows. */
#define JOB_CACHE_RENEWAL_MS SECOND_MS

#endif
