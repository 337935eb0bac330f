/* The Slurm steps of one attempt: each node's part of each step, and each step's totals. */
#ifndef GRIDLOG_ANALYSIS_JOB_STEPS_H
#define GRIDLOG_ANALYSIS_JOB_STEPS_H

#include "lib/analysis/incarnation.h"
#include "lib/analysis/job_request.h"
#include "lib/record/kinds/step.h"

struct step_part {
    struct record *step; /* with times by the scheduler's clock, or ABSENT */
    const char *host;
    size_t position; /* in the order of reading */
};

struct step_total {
    const char *name;
    const char *command;
    const char *label; /* srun's --job-name, or else the job's */
    int64_t nodes;     /* that have told of it */
    int64_t tasks;     /* on those; ABSENT unless each has told */
    int64_t cpus;
    int64_t cpus_per_task;
    int64_t all_nodes; /* ABSENT without the plugin */
    int64_t began;
    int64_t elapsed_ms;
    int64_t cpu_us;
    int64_t peak_charged_bytes;
    int64_t failed;
};

struct job_steps {
    VECTOR(struct step_part) parts;   /* by node, then by time */
    VECTOR(struct step_total) totals; /* named steps, then numbered ones */
};

/* The steps borrow from the incarnations. */
struct job_steps job_steps_read(struct store *store, const incarnations *own);
void job_steps_free(struct job_steps *steps);

/*
 * Joins what the nodes saw with what accounting gave. `is_watched` says that the run has ended, and
 * that every node's collector saw all of it.
 */
struct step_extent job_steps_extent(const struct job_steps *steps, bool is_watched,
                                    struct step_extent accounted);

#endif
