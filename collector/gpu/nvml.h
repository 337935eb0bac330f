/*
 * The part of NVIDIA's management library that the collector calls. It is loaded at run time, so
 * its types are declared here; their layouts and numbers are the library's binary interface.
 */
#ifndef GRIDLOG_COLLECTOR_GPU_NVML_H
#define GRIDLOG_COLLECTOR_GPU_NVML_H

#include <stdint.h>

#include "lib/base/error.h"

#define NVML_OK 0
#define NVML_UNSUPPORTED 3
#define NVML_TEXT_SIZE 96
#define NVML_DIE_SENSOR 0
#define NVML_MEMORY_VERSION ((unsigned)sizeof(struct nvml_memory) | 2U << 24)
#define NVML_GPM_VERSION 1

/* The library's own array grows with each release, and it may touch all of it. */
#define NVML_GPM_ROOM 1024

enum {
    NVML_GPM_BUSY = 1,
    NVML_GPM_SM = 2,
    NVML_GPM_OCCUPANCY = 3,
    NVML_GPM_TENSOR = 5,
    NVML_GPM_DRAM = 10,
    NVML_GPM_FP64 = 11,
};

struct nvml_device;
struct nvml_gpm_sample;

struct nvml_use {
    unsigned gpu_pct;
    unsigned memory_pct;
};

/* Here `used` includes what the driver keeps for itself. */
struct nvml_old_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

struct nvml_memory {
    unsigned version;
    unsigned long long total;
    unsigned long long reserved;
    unsigned long long free;
    unsigned long long used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct nvml_gpm_support {
    unsigned version;
    unsigned is_supported;
};

struct nvml_gpm_metric {
    unsigned id;
    int status;
    double value;
    const char *names[3];
};

struct nvml_gpm_query {
    unsigned version;
    unsigned count;
    struct nvml_gpm_sample *earlier;
    struct nvml_gpm_sample *later;
    struct nvml_gpm_metric metrics[NVML_GPM_ROOM];
};

/* Zero it to begin. Those after `get_use` are NULL if the driver is too old for them. */
struct nvml {
    bool is_started;
    int (*start)(void);
    int (*stop)(void);
    const char *(*explain)(int status);
    int (*get_count)(unsigned *count);
    int (*get_device)(unsigned index, struct nvml_device **device);
    int (*get_uuid)(struct nvml_device *device, char *text, unsigned size);
    int (*get_model)(struct nvml_device *device, char *text, unsigned size);
    int (*get_minor)(struct nvml_device *device, unsigned *minor);
    int (*get_old_memory)(struct nvml_device *device, struct nvml_old_memory *memory);
    int (*get_milliwatts)(struct nvml_device *device, unsigned *power);
    int (*get_use)(struct nvml_device *device, struct nvml_use *use);

    int (*get_memory)(struct nvml_device *device, struct nvml_memory *memory);
    int (*get_millijoules)(struct nvml_device *device, unsigned long long *energy);
    int (*get_temperature)(struct nvml_device *device, int sensor, unsigned *celsius);
    int (*get_mig)(struct nvml_device *device, unsigned *current, unsigned *pending);
    int (*get_processes)(struct nvml_device *device, unsigned *count, struct nvml_process *list);
    int (*gpm_get_support)(struct nvml_device *device, struct nvml_gpm_support *support);
    int (*gpm_new_sample)(struct nvml_gpm_sample **sample);
    int (*gpm_free_sample)(struct nvml_gpm_sample *sample);
    int (*gpm_take_sample)(struct nvml_device *device, struct nvml_gpm_sample *sample);
    int (*gpm_compare)(struct nvml_gpm_query *query);
};

/* Loads and starts the library, which can take seconds. */
MUST_CHECK bool nvml_open(struct nvml *nvml, struct error *error);

bool nvml_has_gpm(const struct nvml *nvml, struct nvml_device *device);

void nvml_close(struct nvml *nvml);

#endif
