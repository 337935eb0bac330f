/* The core-hours and GPU-hours that a cluster or some of its partitions had in a period. */
#ifndef GRIDLOG_ANALYSIS_USAGE_PERIOD_CAPACITY_H
#define GRIDLOG_ANALYSIS_USAGE_PERIOD_CAPACITY_H

#include "lib/analysis/lists/job_list.h"
#include "lib/analysis/usage/usage_sums.h"
#include "lib/store/read/resources.h"

struct time_range {
    int64_t from;
    int64_t to;
};

struct period_capacity {
    struct capacity nodes;
    VECTOR(struct time_range) listed; /* when Slurm listed any node, as far as the store knows */
    int64_t known_until;
    text_list partitions; /* every name, perhaps several times */
};

struct period_capacity period_capacity_read(const struct analysis_scope *scope,
                                            struct time_range period);
void period_capacity_free(struct period_capacity *capacity);

/* For how much of this time the capacity is known. */
int64_t period_capacity_listed_ms(const struct period_capacity *capacity, struct time_range range);

/* Sets the CAPACITY_FIGURES for the nodes in any of the partitions; with none, for all nodes. */
void period_capacity_compare(const struct period_capacity *capacity, const text_list *partitions,
                             struct time_range range, const struct usage_sums *sums,
                             struct usage_figures *figures);

#endif
