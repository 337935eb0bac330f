/* The poller's loop: when to poll, when a poll restates every job, and when ends were missed. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_POLLER_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_POLLER_H

#include "lib/config/config.h"

#define POLLER_DEFAULT_STATE "/var/lib/gridlog-slurm/state"

/* Polls until it is asked to stop or, unless that is 0, `count` times; the last must succeed. */
MUST_CHECK bool poller_run(const struct config *config, int64_t count, struct error *error);

#endif
