/* A job's stay on the node, over all its incarnations: one task of the `tasks` sample. */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_ON_NODE_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_ON_NODE_H

#include "collector/sampler/sample.h"
#include "lib/control/notice.h"

/* Zero it to begin, and free its items to end. */
struct stays {
    VECTOR(struct stay) all; /* the oldest first */
};

/* Counts the task at the notice of the job's end. */
void stays_take_notice(struct stays *stays, const struct notice *notice, struct sample *sample);

/*
 * Takes an incarnation's last line, and its beginning and end by the steady clock. If no notice has
 * come, the first such line counts the task.
 */
void stays_take_line(struct stays *stays, const struct record *line, int64_t began, int64_t ended,
                     struct sample *sample);

#endif
