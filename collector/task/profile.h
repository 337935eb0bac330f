/*
 * `gridlog-task profile` wraps each rank's command, so that one profiler per node samples them all.
 * The first rank on a node starts the profiler, a process of its own that ends after the last.
 */
#ifndef GRIDLOG_COLLECTOR_TASK_PROFILE_H
#define GRIDLOG_COLLECTOR_TASK_PROFILE_H

#include "lib/config/config.h"
#include "lib/output/producer.h"

/* A rank's two messages. The `ok` to either may have a `note` for the user. */
#define VERB_JOIN "join"
#define VERB_LEAVE "leave"

struct profile {
    struct config config;
    int64_t job;
    bool is_in_slurm;
    bool has_other_ranks;
    const char *command;
};

/* Serves the ranks that come to the listening socket. It returns once they have all gone. */
void profiler_run(const struct profile *profile, int listener, struct producer *producer);

#endif
