/* The memory that a job needs on a node, as a range. See docs/metrics.md. */
#ifndef GRIDLOG_ANALYSIS_MEMORY_NEED_H
#define GRIDLOG_ANALYSIS_MEMORY_NEED_H

#include "lib/analysis/job_stats.h"

/* In bytes, without headroom. */
struct memory_need {
    double low;  /* it is known to have needed this much; NAN if nothing is known */
    double high; /* it needed no more; NAN if there is no bound. Advice uses only this. */
};

struct memory_need memory_need_of_node(const struct job_stats *stats,
                                       const struct thresholds *thresholds,
                                       const struct node_stats *node);

/* Of its fullest node. One node without a bound leaves the job without one. */
struct memory_need memory_need_of_job(const struct job_stats *stats,
                                      const struct thresholds *thresholds);

/* Whether the ends are so far apart that both should be shown. */
bool memory_need_is_wide(struct memory_need need);

#endif
