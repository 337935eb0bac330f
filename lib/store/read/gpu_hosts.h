/* The hosts that are known to have GPUs, from Slurm's listing or from their own samples. */
#ifndef GRIDLOG_STORE_READ_GPU_HOSTS_H
#define GRIDLOG_STORE_READ_GPU_HOSTS_H

#include "lib/store/read/grid.h"

/* In the marks of job rows, that a host has GPUs counts as a line of this time. */
#define GPU_HOSTS_AT 1

/* Whether the attempt had any of them. */
bool gpu_hosts_ran(struct store *store, const struct attempt_row *attempt);

#endif
