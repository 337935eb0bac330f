/* All that the store has on one attempt, and what the rules make of it. */
#ifndef GRIDLOG_ANALYSIS_DOSSIER_H
#define GRIDLOG_ANALYSIS_DOSSIER_H

#include "lib/analysis/diagnosis.h"
#include "lib/analysis/matching.h"

struct inquiry {
    struct store *store;
    int64_t cluster;
    int64_t now;
    int64_t horizon;
    const struct thresholds *thresholds;
};

struct dossier {
    struct record *record; /* NULL for a job that only its nodes know */
    grid_hosts hosts;
    struct match match;
    struct job_stats facts;
    struct diagnosis diagnosis;
    bool has_started;
    bool is_past_now; /* its summaries hold lines that were written after `now` */
};

void dossier_open(struct dossier *dossier, const struct inquiry *inquiry,
                  const struct result *result);

/* Without the poller, a job is known only by what its nodes saw. It may have no summaries. */
void dossier_open_unlisted(struct dossier *dossier, const struct inquiry *inquiry, int64_t job);

void dossier_close(struct dossier *dossier);

#endif
