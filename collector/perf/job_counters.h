/* One job's perf counters: on its cgroup or processes if the kernel allows, else on its CPUs. */
#ifndef GRIDLOG_COLLECTOR_PERF_JOB_COUNTERS_H
#define GRIDLOG_COLLECTOR_PERF_JOB_COUNTERS_H

#include "collector/perf/node_counters.h"

#define JOB_ROLES (BIT(ROLE_CYCLES) | BIT(ROLE_INSTRUCTIONS) | BIT(ROLE_FLOPS))

struct job_counters {
    int64_t incarnation;
    VECTOR(int) cpus; /* its own, or else every one */
    bool is_confined;

    struct perf_groups own; /* empty if it is counted by its CPUs */
    struct perf_reader cores;
    struct perf_reader memory;
    int refusal; /* the errno that keeps it from being counted by cgroup, or 0 */

    bool is_started;
    bool is_steady; /* it has been counted since its last line */
    struct clocks counted_from;
    struct clocks written_at;

    /* With another job, at any time since its last line. */
    bool shares_cpus;
    bool shares_socket;
};

struct job_counters *job_counters_new(struct node_counters *node, int64_t incarnation);

/* Counts from now on. Its cgroup is tried only if `may_open` groups would be enough. */
void job_counters_start(struct job_counters *counted, struct node_counters *node,
                        const struct node_job *job, size_t may_open);

/* Also counts a process, and those that it starts from now on. On failure errno says why. */
MUST_CHECK bool job_counters_attach(struct job_counters *counted, struct node_counters *node,
                                    int pid);

/* Whether it was started with the CPUs that the job has now. */
bool job_counters_is_current(const struct job_counters *counted, const struct node_job *job);

/* Fills the job's due line. `node_is_read` if the node's counters have just been. */
void job_counters_write(struct job_counters *counted, struct node_counters *node,
                        struct node_job *job, bool node_is_read);

/* Closes its counters, before the node's. The counts go to the job's totals, if one is given. */
void job_counters_stop(struct job_counters *counted, struct node_counters *node,
                       struct node_job *job);

void job_counters_free(struct job_counters *counted);

#endif
