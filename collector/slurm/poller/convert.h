/*
 * Converts libslurm's jobs and nodes to records.
 * The records borrow libslurm's texts. Each function returns the flags of a snapshot's entry.
 */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_CONVERT_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_CONVERT_H

#include <slurm/slurm.h>

#include "collector/slurm/poller/snapshot.h"
#include "lib/sacct/gres.h"

#define CONVERT_STATE_SIZE 256

/* Leaves out every forecast, and whatever Slurm does not tell truly of a completing job. */
unsigned convert_job(const slurm_job_info_t *job, int64_t now, char gpu_types[GRES_TYPES_SIZE],
                     struct record *attempt);

unsigned convert_node(const node_info_t *node, char state[CONVERT_STATE_SIZE],
                      struct record *listing);

#endif
