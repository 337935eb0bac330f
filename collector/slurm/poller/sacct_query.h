/* One run of sacct, for the attempts that ended in a span of time. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_SACCT_QUERY_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_SACCT_QUERY_H

#include "lib/base/captured_child.h"
#include "lib/sacct/attempt_lines.h"

/* Zero it to begin. Wait for its child and close that. */
struct sacct_query {
    struct captured_child child;
    int64_t until;
    char delimiter[20];
};

/* `jobs` is a list of raw ids with commas, or NULL for every job. */
MUST_CHECK bool sacct_query_start(struct sacct_query *query, const char *program, int64_t since,
                                  int64_t until, const char *jobs, struct error *error);

/* Once the child has ended: hands over its attempts, and the placements that go before them. */
MUST_CHECK bool sacct_query_read(struct sacct_query *query, attempt_lines_sink *sink, void *context,
                                 struct error *error);

#endif
