/*
 * Queries slurmctld for its jobs and nodes, in a new child process each time.
 * libslurm blocks for long and exits on a wrong slurm.conf; a new child also rereads that file.
 */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_CONTROLLER_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_CONTROLLER_H

#include "collector/slurm/poller/snapshot.h"

enum answer {
    ANSWER_GIVEN,
    ANSWER_NONE,
    ANSWER_WRONG_CONFIG,
    ANSWER_NOT_AWAITED, /* the poller was asked to stop; there is no error */
};

/* Fills an empty snapshot. What is `known`, which may be NULL, saves looking up users again. */
enum answer controller_ask(struct snapshot *snapshot, const struct snapshot *known,
                           struct error *error);

#endif
