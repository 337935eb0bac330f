/* What a job asked for, from slurmctld's record of it. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_REQUEST_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_REQUEST_H

#include <slurm/slurm.h>

#include "lib/record/kinds/attempt.h"
#include "lib/sacct/gres.h"

/* Sets the attempt's fields of the request. It borrows `gpu_types`. */
void request_convert(const slurm_job_info_t *job, char gpu_types[GRES_TYPES_SIZE],
                     struct record *attempt);

/* Adds what its partition imposes, if that is in the list, which may be NULL. */
void request_add_partition(const partition_info_msg_t *partitions, struct record *attempt);

#endif
