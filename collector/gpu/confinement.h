/* Reads which GPUs Slurm's ConstrainDevices lets a job open, which its user cannot change. */
#ifndef GRIDLOG_COLLECTOR_GPU_CONFINEMENT_H
#define GRIDLOG_COLLECTOR_GPU_CONFINEMENT_H

#include <sys/types.h>

#include "collector/gpu/vendor.h"
#include "collector/sampler/node_job.h"

struct device_files {
    size_t count;
    char paths[GPUS_MAX][GPU_PATH_SIZE]; /* as on a live machine */
    dev_t numbers[GPUS_MAX];
};

struct confinement {
    bool is_confined; /* false also while Slurm is still setting the job up */
    uint64_t allowed; /* bit i is the file of index i */
};

/* On cgroup v1 it forks, so it is not for the sampling loop. */
MUST_CHECK bool confinement_read(const struct reader *reader, const struct node_job *job,
                                 const struct device_files *files, struct confinement *confinement,
                                 struct error *error);

#endif
