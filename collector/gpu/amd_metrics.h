/* Parses amdgpu's binary file gpu_metrics, in the versions 1.3 to 1.8 that Instinct cards have. */
#ifndef GRIDLOG_COLLECTOR_GPU_AMD_METRICS_H
#define GRIDLOG_COLLECTOR_GPU_AMD_METRICS_H

#include "collector/gpu/vendor.h"

#define AMD_METRICS_SIZE 4096
#define AMD_MOST_PARTITIONS 8

/* Each is ABSENT if the version lacks it, or the firmware has not filled it in. */
struct amd_metrics {
    int64_t millijoules;
    int64_t xgmi_bytes;
    int64_t is_throttled[GPU_THROTTLES];

    /* The firmware's cycles: in all, and those in which it throttled. They wrap at 32 bits. */
    int64_t cycles;
    int64_t brake_cycles;
    int64_t power_cycles;
    int64_t heat_cycles[3]; /* of the socket, the voltage regulators and the memory */

    int64_t busy_pct[AMD_MOST_PARTITIONS];
};

struct amd_metrics amd_metrics_parse(const unsigned char *bytes, size_t size);

#endif
