/* The hosts that are known to have GPUs, from Slurm's listing or from their own samples. */
#ifndef GRIDLOG_STORE_READ_GPU_HOSTS_H
#define GRIDLOG_STORE_READ_GPU_HOSTS_H

#include "lib/store/read/grid.h"

bool gpu_hosts_ran(struct store *store, const struct attempt_row *attempt);

#endif
