/* How many tasks and CPUs a step has on this node. */
#ifndef GRIDLOG_COLLECTOR_JOBS_STEP_SIZE_H
#define GRIDLOG_COLLECTOR_JOBS_STEP_SIZE_H

#include "collector/jobs/cgroup.h"

/* Zero it to begin. A count is 0 while it is not known. */
struct step_size {
    int64_t cpus;
    int64_t tasks; /* that were alive */
    int readings;
};

/* Reads only the first few times, since a step keeps the size that it was launched with. */
void step_size_read(struct step_size *size, const struct cgroup_tree *tree,
                    const struct cgroup *step, bool with_tasks);

#endif
