/* Sums up the tasks of a job array, or a batch of wrapped tasks: states, spreads and findings. */
#ifndef GRIDLOG_ANALYSIS_JOB_ARRAY_H
#define GRIDLOG_ANALYSIS_JOB_ARRAY_H

#include "lib/analysis/advice/job_needs.h"

#define ARRAY_SPREADS 5
#define ARRAY_PARTS 48

struct array_state {
    const char *name;
    int64_t tasks;
};

/* One measure over the tasks that have it. */
struct array_spread {
    const char *name;
    int decimals; /* to show */
    size_t tasks;
    double least;
    double median;
    double greatest;
    double by_task[ARRAY_PARTS]; /* means of equal parts of the started tasks, by id; or NAN */
    size_t parts;
};

struct array_outlier {
    const char *id;
    const struct array_spread *spread;
    double value;
    double ratio; /* to the median, or its inverse if that is greater */
};

/* The sums are over all attempts. The rest is of each task's last attempt. */
struct job_array {
    int64_t tasks;
    double core_seconds;
    double gpu_seconds;
    double wasted_core_hours; /* NAN if no attempt was judged */
    double wasted_gpu_hours;
    double coverage_pct;
    VECTOR(struct array_state) states;
    struct array_spread spreads[ARRAY_SPREADS];
    const char *part_starts[ARRAY_PARTS];  /* the first task of each part of `by_task` */
    VECTOR(struct array_outlier) outliers; /* greatest ratio first */
    VECTOR(const char *) failed;

    /*
     * A finding is that of its worst task, with the hours of all that have it.
     * A rule is unchecked if it could be checked for no task.
     */
    struct verdict verdicts[RULE_COUNT];
    const char *worst_task[RULE_COUNT];
    char *worst_host[RULE_COUNT];
    int64_t found_in[RULE_COUNT];
    struct job_needs needs; /* one script serves every task */
};

/*
 * Analyses a few attempts at a time, and keeps a few numbers of each. The array borrows from the
 * attempts, and must not be moved.
 */
void job_array_open(struct job_array *array, const struct analysis_scope *scope,
                    const attempt_rows *attempts);
void job_array_close(struct job_array *array);

#endif
