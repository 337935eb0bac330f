/* The poller's state file: how far it got, so that a restart can fill in the gap. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_STATE_FILE_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_STATE_FILE_H

#include <stdint.h>

#include "lib/base/error.h"

struct state_file {
    int64_t previous;  /* the last poll whose lines were all written */
    int64_t accounted; /* nothing that happened before this is left to ask sacct */
};

/* Both times are ABSENT if it fails, or there is no such file. */
MUST_CHECK bool state_file_load(struct state_file *state, const char *path, struct error *error);

/* Replaces the file in one step. */
MUST_CHECK bool state_file_save(const struct state_file *state, const char *path,
                                struct error *error);

#endif
