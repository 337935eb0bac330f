/* What the descendants of some processes use, from /proc. It stands in for a job's cgroup. */
#ifndef GRIDLOG_COLLECTOR_TASK_PROCESS_TREE_H
#define GRIDLOG_COLLECTOR_TASK_PROCESS_TREE_H

#include "collector/jobs/process.h"
#include "collector/sampler/sample.h"

enum { TREE_USER_US, TREE_SYSTEM_US, TREE_READ, TREE_WRITTEN, TREE_TOTALS };

struct tree_levels {
    int64_t processes;
    int64_t threads;
    int64_t threads_running;
    int64_t anon_bytes;
    int64_t shared_bytes; /* of the process that maps the most, since others map the same */
    int64_t swap_bytes;
    bool running_cores[MAX_CPUS];
    struct process busiest;
};

/* Zero it, and set `proc` to that folder, open. */
struct tree {
    int proc;
    const struct topology *topology;
    struct tree_levels levels; /* summed over walks, until the caller zeroes them */
    VECTOR(int64_t) waiting;
};

/* Adds to the levels, and gives the totals. False if the kernel lists no children. */
MUST_CHECK bool tree_walk(struct tree *tree, int64_t root, int64_t totals[TREE_TOTALS]);

#endif
