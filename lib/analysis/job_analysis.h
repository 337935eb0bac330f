/* Reads one attempt at a job from the store, works out its stats and runs the rules on them. */
#ifndef GRIDLOG_ANALYSIS_JOB_ANALYSIS_H
#define GRIDLOG_ANALYSIS_JOB_ANALYSIS_H

#include "lib/analysis/diagnosis.h"
#include "lib/analysis/job_steps.h"
#include "lib/analysis/matching.h"

/* What the analyses of one request share. */
struct analysis_scope {
    struct store *store;
    int64_t cluster;
    int64_t now;
    int64_t polled_until; /* see ticks_polled_until */
    const struct thresholds *thresholds;
    int64_t ended_at; /* unless 0, a running job is judged as if it had ended then */
};

struct job_analysis {
    const struct attempt_row
        *result; /* borrowed; this and the record are NULL for an unlisted job */
    struct record *record;
    const char *state; /* as of `now`, as are the next four */
    int64_t elapsed_ms;
    bool has_started;
    bool is_done;
    bool has_ended;   /* done, and it is known when */
    bool is_as_ended; /* it runs, and is judged as if it had ended */
    grid_hosts hosts;
    struct match match;
    struct job_stats stats;
    struct diagnosis diagnosis; /* all clear unless it has started */
    bool is_past_now;           /* its summaries hold lines that were written after `now` */
};

struct job_analysis *job_analysis_open(const struct analysis_scope *scope,
                                       const struct attempt_row *result);

/* Without its match, stats and diagnosis. */
struct job_analysis *job_analysis_open_unjudged(const struct analysis_scope *scope,
                                                const struct attempt_row *result);

/* Without the poller, a job is known only by what its nodes saw. NULL if nothing. */
struct job_analysis *job_analysis_open_unlisted(const struct analysis_scope *scope, int64_t job);

/* From the steps that job_steps_read gave for its incarnations, and from accounting. */
struct step_extent job_analysis_step_extent(const struct job_analysis *analysis,
                                            const struct job_steps *steps);

void job_analysis_close(struct job_analysis *analysis);

#endif
