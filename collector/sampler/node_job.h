/* Defines a Slurm job on this node, as the per-job sources (those needing SOURCE_JOBS) see it. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_NODE_JOB_H
#define GRIDLOG_COLLECTOR_SAMPLER_NODE_JOB_H

#include "lib/base/memory.h"
#include "lib/record/kinds/job.h"

#define CGROUP_PATH_SIZE 384

enum { JOB_COUNT_FLOPS, JOB_COUNT_INSTRUCTIONS, JOB_COUNT_CYCLES, JOB_COUNT_BYTES, JOB_COUNTS };

/* The counters' running totals. Zero it to begin. */
struct job_counts {
    double amounts[JOB_COUNTS];
    bool is_known[JOB_COUNTS];
};

struct node_job {
    int64_t id;
    int64_t incarnation; /* keep state under this: an id comes back with a requeue */
    int64_t uid;         /* or ABSENT */
    VECTOR(int) cpus;    /* in rising order; none if Slurm does not confine it */
    bool is_alone;       /* no other job was on the node during its line's interval */

    /* Its folder below /sys/fs/cgroup. On cgroup v1, below each controller's folder there. */
    char cgroup[CGROUP_PATH_SIZE];
    int cgroup_version;

    struct job_counts *counts; /* they outlive a restart of the collector */

    /* While it is due, a source may set its own fields. A new job's span is under an epoch. */
    struct record line;
    bool line_is_due;
};

/* Either can come between two samples. At the end its line is due, and its cgroup may be gone. */
enum job_event { JOB_BEGINS, JOB_ENDS };

#endif
