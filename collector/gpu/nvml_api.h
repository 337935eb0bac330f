/*
 * NVML, NVIDIA's management library, is loaded at run time, so its types are declared here.
 * Their layouts and numbers are the library's binary interface.
 */
#ifndef GRIDLOG_COLLECTOR_GPU_NVML_API_H
#define GRIDLOG_COLLECTOR_GPU_NVML_API_H

#include "collector/gpu/vendor.h"

#define NVML_OK 0
#define NVML_UNSUPPORTED 3
#define NVML_NOT_FOUND 6
#define NVML_DIE_SENSOR 0
#define NVML_UNCORRECTED 1
#define NVML_SINCE_LOADING 0
#define NVML_XID_EVENT 0x8
#define NVML_FIELD_NVLINK_TX_KIB 138
#define NVML_FIELD_NVLINK_RX_KIB 139
#define NVML_ALL_LINKS UINT_MAX
#define NVML_UNSIGNED_LONG_LONG 3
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
    NVML_GPM_PCIE_TX = 20, /* in MiB/s */
    NVML_GPM_PCIE_RX = 21,
};

/* Why a clock is lowered. The bit for any slowdown by the hardware is also set by a mere change. */
enum { NVML_POWER_CAP = 0x4, NVML_TOO_HOT = 0x20 | 0x40, NVML_POWER_BRAKE = 0x80 };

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

struct nvml_process_use {
    unsigned pid;
    unsigned long long at_us;
    unsigned sm_pct;
    unsigned other_pcts[3];
};

struct nvml_event {
    struct nvml_device *device;
    unsigned long long type;
    unsigned long long xid;
    unsigned instances[2];
};

struct nvml_field {
    unsigned id;
    unsigned scope;
    long long times_us[2];
    int type;
    int status;
    unsigned long long value;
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

/* GPU instances' ids are below this. */
#define NVML_INSTANCE_IDS 32

struct nvml_gpm {
    struct nvml_gpm_sample *samples[2]; /* the earlier and the later; NULL until they are needed */
    bool has_earlier;
};

struct gpu_xids {
    int64_t count;
    int64_t faults;
    int64_t code;
};

struct nvml_card {
    struct nvml_device *device;
    unsigned minor;
    bool has_gpm;
    struct nvml_gpm gpm[1 + NVML_INSTANCE_IDS]; /* its own, and then by instance */
    bool has_events;
    struct gpu_xids xids; /* since the last reading */
};

/* The functions after `get_use` are NULL if the driver is too old for them. */
struct nvml {
    bool is_started;
    const struct reader *reader;
    unsigned card_count;
    struct nvml_card cards[GPUS_MAX];
    struct nvml_event_set *events; /* or NULL */
    struct nvml_gpm_query query;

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
    int (*get_mps_clients)(struct nvml_device *device, unsigned *count, struct nvml_process *list);
    int (*get_process_use)(struct nvml_device *device, struct nvml_process_use *list,
                           unsigned *count, unsigned long long since_us);
    int (*get_most_migs)(struct nvml_device *device, unsigned *count);
    int (*get_mig_device)(struct nvml_device *device, unsigned index, struct nvml_device **mig);
    int (*get_instance_id)(struct nvml_device *mig, unsigned *id);
    int (*get_throttling)(struct nvml_device *device, unsigned long long *reasons);
    int (*get_ecc_errors)(struct nvml_device *device, int type, int since,
                          unsigned long long *count);
    int (*get_fields)(struct nvml_device *device, int count, struct nvml_field *fields);
    int (*new_events)(struct nvml_event_set **set);
    int (*watch_events)(struct nvml_device *device, unsigned long long types,
                        struct nvml_event_set *set);
    int (*next_event)(struct nvml_event_set *set, struct nvml_event *event, unsigned timeout_ms);
    int (*free_events)(struct nvml_event_set *set);
    int (*gpm_get_support)(struct nvml_device *device, struct nvml_gpm_support *support);
    int (*gpm_new_sample)(struct nvml_gpm_sample **sample);
    int (*gpm_free_sample)(struct nvml_gpm_sample *sample);
    int (*gpm_take_sample)(struct nvml_device *device, struct nvml_gpm_sample *sample);
    int (*gpm_take_mig_sample)(struct nvml_device *device, unsigned instance,
                               struct nvml_gpm_sample *sample);
    int (*gpm_compare)(struct nvml_gpm_query *query);
};

/* Loads and starts the library. */
MUST_CHECK bool nvml_load(struct nvml *nvml, struct error *error);

static inline int64_t nvml_amount(unsigned long long value)
{
    return value <= INT64_MAX ? (int64_t)value : ABSENT;
}

/* Of a card or a MIG device. Returns NVML's status. */
int nvml_read_memory(const struct nvml *nvml, struct nvml_device *device, struct record *line);

/* Sets the activity since the last call: of a GPU instance, or with GPU_NO_INSTANCE of the card. */
void nvml_read_gpm(struct nvml *nvml, struct nvml_card *card, unsigned instance, int64_t span,
                   struct record *line);

/* These two of the vendor's functions are in nvml_sharing.c. */
size_t nvml_read_instances(void *state, unsigned index, int64_t span,
                           struct gpu_instance instances[GPU_MOST_INSTANCES]);
void nvml_list_processes(void *state, unsigned index, struct gpu_processes *processes);

#endif
