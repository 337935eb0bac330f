/* Finds what Slurm hands out as AMD GPUs: each Instinct card, die of an MI250, or partition. */
#ifndef GRIDLOG_COLLECTOR_GPU_AMD_TOPOLOGY_H
#define GRIDLOG_COLLECTOR_GPU_AMD_TOPOLOGY_H

#include "collector/gpu/vendor.h"

/* Followed by the render minor of a PCI device, and one of its files. */
#define AMD_FILE "/sys/class/drm/renderD%u/device/%s"
#define AMD_KFD_PATH "/sys/class/kfd/kfd"

struct amd_gpu {
    unsigned minor;  /* of its render node */
    unsigned device; /* that of its PCI device, which is the first partition's */
    int partition;   /* -1 unless the device has several */
    int64_t kfd_id;  /* the compute driver's gpu_id, or ABSENT */
};

/* Instinct cards have no display output, so they are not VGA controllers. */
bool amd_takes_class(const char *pci_class);

bool amd_has_card(const struct reader *reader);

/* In the order of the devices. Returns how many there are, which can be more than it has stored. */
unsigned amd_find_gpus(const struct reader *reader, struct amd_gpu gpus[GPUS_MAX]);

#endif
