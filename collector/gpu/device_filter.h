/*
 * Works out which devices a job may open from the BPF program that Slurm puts on its v2 cgroup.
 * Fetching the program from the kernel needs root.
 */
#ifndef GRIDLOG_COLLECTOR_GPU_DEVICE_FILTER_H
#define GRIDLOG_COLLECTOR_GPU_DEVICE_FILTER_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"

/* Bit i is about the character device of index i. */
struct filter_verdict {
    uint64_t named; /* the program has a rule for it, rather than a default */
    uint64_t denied;
};

/* For at most 64 devices. A cgroup that has no program, or has gone, names none. */
MUST_CHECK bool device_filter_judge(const char *cgroup, const dev_t *devices, size_t count,
                                    struct filter_verdict *verdict, struct error *error);

#endif
