/* Counts a job once in the node's `tasks` sample, even if its cgroup is created several times. */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_TALLY_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_TALLY_H

#include "collector/sampler/sample.h"
#include "lib/control/notice.h"

/* Zero it to begin, and free its items to end. */
struct jobs_on_node {
    VECTOR(struct job_on_node) all; /* the oldest first */
};

/* Counts the task at the notice of the job's end. */
void job_tally_take_notice(struct jobs_on_node *on_node, const struct notice *notice,
                           struct sample *sample);

/*
 * Takes an incarnation's last line, and its beginning and end by the steady clock. If no notice has
 * come, the first such line counts the task.
 */
void job_tally_take_line(struct jobs_on_node *on_node, const struct record *line, int64_t began,
                         int64_t ended, struct sample *sample);

#endif
