/* Sums the hours that jobs wasted in a period, by user, account or job. */
#ifndef GRIDLOG_ANALYSIS_WASTE_H
#define GRIDLOG_ANALYSIS_WASTE_H

#include "lib/analysis/job_list.h"

enum waste_grouping { WASTE_BY_USER, WASTE_BY_ACCOUNT, WASTE_BY_JOB };

enum waste_hours {
    HOURS_CORES,
    HOURS_JUDGED_CORES,
    HOURS_WASTED_CORES,
    HOURS_GPUS,
    HOURS_WASTED_GPUS,
    HOURS_UNUSED_MEMORY,
    HOURS_COUNT
};

struct waste_group {
    char *key;  /* NULL for the total */
    char *user; /* of the worst job */
    char *worst_job;
    double worst_weight;
    double weight; /* see diagnosis_weigh */
    int64_t jobs;
    int64_t wasteful_jobs;
    double hours[HOURS_COUNT];
    double weight_by_cause[RULE_COUNT];
};

struct waste {
    struct waste_group total;
    VECTOR(struct waste_group *) groups; /* those that wasted anything, worst first */
    void *by_key;                        /* a tsearch tree, which owns all groups */
};

/* The filter's `from` and `to` are the period. */
struct waste waste_read(const struct analysis_scope *scope, const struct job_filter *filter,
                        enum waste_grouping grouping);
void waste_free(struct waste *waste);

/* The rule that wasted most, or NULL. */
const struct rule *waste_main_cause(const struct waste_group *group);

#endif
