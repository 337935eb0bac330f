/* Sums this node's ranks under `gridlog-task profile` into one job, and makes its lines. */
#ifndef GRIDLOG_COLLECTOR_TASK_RANKS_H
#define GRIDLOG_COLLECTOR_TASK_RANKS_H

#include "collector/task/process_tree.h"
#include "collector/task/profile.h"

struct member {
    int64_t pid;
    int64_t totals[TREE_TOTALS];
};

struct ranks {
    const struct profile *profile;
    struct node_job job;
    struct job_counts counts;
    struct tree tree;
    VECTOR(struct member) members;
    bool cpus[MAX_CPUS]; /* that any of them may run on */

    int64_t began;
    int64_t banked[TREE_TOTALS]; /* of those that have left */
    int64_t written[TREE_TOTALS];
    int64_t peak_bytes;
    struct process busiest;
    bool lost_one; /* a rank died without sending its totals */
};

void ranks_begin(struct ranks *ranks, const struct profile *profile);

void ranks_join(struct ranks *ranks, int64_t pid);

/* With the command's final totals, or NULL if the rank has died. */
void ranks_leave(struct ranks *ranks, int64_t pid, const int64_t *totals);

/* Lends the job to the sample, and makes its line due. It is a last line if no rank is left. */
void ranks_sample(struct ranks *ranks, struct sample *sample);

#endif
