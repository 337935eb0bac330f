/* Filters and sorts the jobs of a cluster, also by findings, efficiency and waste. */
#ifndef GRIDLOG_ANALYSIS_JOB_LIST_H
#define GRIDLOG_ANALYSIS_JOB_LIST_H

#include "lib/analysis/job_analysis.h"

/* Orders beyond enum job_order, which the store cannot give since they depend on the thresholds. */
enum { JOBS_BY_EFFICIENCY = JOBS_BY_ID + 1, JOBS_BY_WASTE };

/* What is NULL, empty or 0 admits every job. */
struct job_filter {
    int64_t from; /* see struct job_choice */
    int64_t to;
    const char *user;
    const char *account;
    const char *name; /* or a shell pattern */
    VECTOR(const char *) states;
    uint64_t findings; /* a bit for each rule */
    bool (*admits_host)(void *context, const char *name);
    bool (*admits_result)(void *context, const struct attempt_row *result);
    int order;
    bool is_reversed;
};

/* Returning false ends the visit. */
typedef bool analysis_visitor(void *context, const struct job_analysis *analysis);

/* The filter's functions get the same context as the visitor. */
void job_list_visit(const struct analysis_scope *scope, const struct job_filter *filter,
                    analysis_visitor *visit, void *context);

#endif
