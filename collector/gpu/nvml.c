/*
 * Reads NVIDIA's GPUs through NVML, their management library, which is loaded at run time.
 * So its types are declared here; their layouts and numbers are the library's binary interface.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "collector/gpu/vendor.h"
#include "collector/sampler/counter.h"
#include "lib/base/memory.h"

#define LIBRARY "libnvidia-ml.so.1"
#define AT(member) offsetof(struct nvml, member)
#define DEVICE_MAJOR 195
#define SHORTEST_GPM_MS 100

#define NVML_OK 0
#define NVML_UNSUPPORTED 3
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

struct card {
    struct nvml_device *device;
    struct nvml_gpm_sample *gpm[2]; /* the earlier and the later; NULL without GPM */
    bool has_earlier;
};

/* The functions after `get_use` are NULL if the driver is too old for them. */
struct nvml {
    bool is_started;
    struct card cards[GPUS_MAX];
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
    int (*gpm_get_support)(struct nvml_device *device, struct nvml_gpm_support *support);
    int (*gpm_new_sample)(struct nvml_gpm_sample **sample);
    int (*gpm_free_sample)(struct nvml_gpm_sample *sample);
    int (*gpm_take_sample)(struct nvml_device *device, struct nvml_gpm_sample *sample);
    int (*gpm_compare)(struct nvml_gpm_query *query);
};

/* Where a member has two rows, the later one wins if the library has it. */
static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    {"nvmlInit_v2", AT(start)},
    {"nvmlShutdown", AT(stop)},
    {"nvmlErrorString", AT(explain)},
    {"nvmlDeviceGetCount_v2", AT(get_count)},
    {"nvmlDeviceGetHandleByIndex_v2", AT(get_device)},
    {"nvmlDeviceGetUUID", AT(get_uuid)},
    {"nvmlDeviceGetName", AT(get_model)},
    {"nvmlDeviceGetMinorNumber", AT(get_minor)},
    {"nvmlDeviceGetMemoryInfo", AT(get_old_memory)},
    {"nvmlDeviceGetPowerUsage", AT(get_milliwatts)},
    {"nvmlDeviceGetUtilizationRates", AT(get_use)},
    {"nvmlDeviceGetMemoryInfo_v2", AT(get_memory)},
    {"nvmlDeviceGetTotalEnergyConsumption", AT(get_millijoules)},
    {"nvmlDeviceGetTemperature", AT(get_temperature)},
    {"nvmlDeviceGetMigMode", AT(get_mig)},
    {"nvmlDeviceGetComputeRunningProcesses_v2", AT(get_processes)},
    {"nvmlDeviceGetComputeRunningProcesses_v3", AT(get_processes)},
    {"nvmlGpmQueryDeviceSupport", AT(gpm_get_support)},
    {"nvmlGpmSampleAlloc", AT(gpm_new_sample)},
    {"nvmlGpmSampleFree", AT(gpm_free_sample)},
    {"nvmlGpmSampleGet", AT(gpm_take_sample)},
    {"nvmlGpmMetricsGet", AT(gpm_compare)},
};

static const struct {
    unsigned id;
    int field;
} gpm_metrics[] = {
    {NVML_GPM_BUSY, GPU_BUSY_PCT},           {NVML_GPM_SM, GPU_SM_PCT},
    {NVML_GPM_OCCUPANCY, GPU_OCCUPANCY_PCT}, {NVML_GPM_TENSOR, GPU_TENSOR_PCT},
    {NVML_GPM_FP64, GPU_FP64_PCT},           {NVML_GPM_DRAM, GPU_DRAM_PCT},
};

/* The library has threads of its own, so it is never unloaded. */
static bool load(struct nvml *nvml, struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);

    if (library == NULL)
        return error_set(error, "cannot load NVML, which comes with the driver: %s", dlerror());
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].name);

        if (function != NULL)
            memcpy((char *)nvml + functions[i].offset, &function, sizeof function);
        else if (functions[i].offset <= AT(get_use))
            return error_set(error, LIBRARY " has no %s; update the driver", functions[i].name);
    }

    const int status = nvml->start();
    nvml->is_started = status == NVML_OK;
    return nvml->is_started || error_set(error, "NVML does not start: %s", nvml->explain(status));
}

static bool has_gpm(const struct nvml *nvml, struct nvml_device *device)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};

    return nvml->gpm_get_support != NULL && nvml->gpm_new_sample != NULL &&
           nvml->gpm_free_sample != NULL && nvml->gpm_take_sample != NULL &&
           nvml->gpm_compare != NULL && nvml->gpm_get_support(device, &support) == NVML_OK &&
           support.is_supported != 0;
}

static bool open_nvml(void *state, const struct reader *reader, unsigned *count,
                      struct error *error)
{
    struct nvml *nvml = state;

    (void)reader;
    if (!load(nvml, error))
        return false;

    const int status = nvml->get_count(count);
    if (status != NVML_OK)
        return error_set(error, "NVML finds no GPU: %s", nvml->explain(status));
    return *count > 0 || error_set(error, "NVML finds no GPU");
}

static const char *open_card(void *state, unsigned index, struct gpu_identity *identity)
{
    struct nvml *nvml = state;
    struct card *card = &nvml->cards[index];
    int status = nvml->get_device(index, &card->device);

    if (status == NVML_OK)
        status = nvml->get_uuid(card->device, identity->uuid, sizeof identity->uuid - 1);
    if (status == NVML_OK)
        status = nvml->get_minor(card->device, &identity->minor);
    if (status != NVML_OK)
        return nvml->explain(status);
    if (nvml->get_model(card->device, identity->model, sizeof identity->model - 1) != NVML_OK)
        *identity->model = '\0';
    identity->major = DEVICE_MAJOR;
    snprintf(identity->path, sizeof identity->path, "/dev/nvidia%u", identity->minor);
    if (has_gpm(nvml, card->device) && nvml->gpm_new_sample(&card->gpm[0]) == NVML_OK &&
        nvml->gpm_new_sample(&card->gpm[1]) != NVML_OK)
        card->gpm[1] = NULL;
    return NULL;
}

static void poll_card(void *state, unsigned index, struct gpu_poll *poll)
{
    const struct nvml *nvml = state;
    struct nvml_use use;
    unsigned milliwatts;

    if (nvml->get_use(nvml->cards[index].device, &use) == NVML_OK)
        poll->busy_pct = use.gpu_pct;
    if (nvml->get_milliwatts(nvml->cards[index].device, &milliwatts) == NVML_OK)
        poll->milliwatts = milliwatts;
}

static int64_t as_amount(unsigned long long value)
{
    return value <= INT64_MAX ? (int64_t)value : ABSENT;
}

/* Returns NVML's status. */
static int read_memory(const struct nvml *nvml, const struct card *card, struct record *line)
{
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION};
    struct nvml_old_memory old;

    if (nvml->get_memory == NULL || nvml->get_memory(card->device, &memory) != NVML_OK) {
        const int status = nvml->get_old_memory(card->device, &old);

        if (status != NVML_OK)
            return status;
        memory = (struct nvml_memory){.total = old.total, .used = old.used};
    }
    record_set(line, GPU_MEM_USED_BYTES, as_amount(memory.used));
    record_set(line, GPU_MEM_TOTAL_BYTES, as_amount(memory.total));
    return NVML_OK;
}

static void read_gpm(struct nvml *nvml, struct card *card, int64_t span, struct record *line)
{
    struct nvml_gpm_query *query = &nvml->query;
    const bool had_earlier = card->has_earlier;

    if (card->gpm[1] == NULL)
        return;
    card->has_earlier = nvml->gpm_take_sample(card->device, card->gpm[1]) == NVML_OK;
    query->version = NVML_GPM_VERSION;
    query->count = COUNT_OF(gpm_metrics);
    query->earlier = card->gpm[0];
    query->later = card->gpm[1];
    card->gpm[0] = query->later;
    card->gpm[1] = query->earlier;
    for (size_t i = 0; i < COUNT_OF(gpm_metrics); i++)
        query->metrics[i] = (struct nvml_gpm_metric){.id = gpm_metrics[i].id};
    if (!had_earlier || !card->has_earlier || span < SHORTEST_GPM_MS ||
        nvml->gpm_compare(query) != NVML_OK)
        return;
    for (size_t i = 0; i < COUNT_OF(gpm_metrics); i++) {
        const double percent = query->metrics[i].value;

        if (query->metrics[i].status == NVML_OK && percent >= 0 && percent <= 200)
            record_set(line, gpm_metrics[i].field,
                       amount_percent((int64_t)(percent * 100 + 0.5), 10000));
    }
}

static const char *read_card(void *state, unsigned index, int64_t span, struct gpu_reading *reading)
{
    struct nvml *nvml = state;
    struct card *card = &nvml->cards[index];
    unsigned value;
    unsigned pending;
    unsigned long long total;

    if (nvml->get_mig != NULL && nvml->get_mig(card->device, &value, &pending) == NVML_OK)
        record_set(&reading->line, GPU_MIG, value != 0);
    if (nvml->get_temperature != NULL &&
        nvml->get_temperature(card->device, NVML_DIE_SENSOR, &value) == NVML_OK)
        record_set(&reading->line, GPU_TEMPERATURE_C, value);
    /* Cards before Volta count no energy. */
    reading->counts_energy =
        nvml->get_millijoules != NULL && nvml->get_millijoules(card->device, &total) == NVML_OK;
    reading->millijoules = reading->counts_energy ? as_amount(total) : ABSENT;
    read_gpm(nvml, card, span, &reading->line);
    reading->has_activity = card->has_earlier;

    /* This is the one call that every working card answers. */
    const int status = read_memory(nvml, card, &reading->line);
    return status == NVML_OK || status == NVML_UNSUPPORTED ? NULL : nvml->explain(status);
}

static size_t list_processes(void *state, unsigned index, unsigned pids[GPU_MOST_PROCESSES])
{
    const struct nvml *nvml = state;
    struct nvml_process processes[GPU_MOST_PROCESSES];
    unsigned count = GPU_MOST_PROCESSES;
    size_t listed = 0;

    if (nvml->get_processes == NULL ||
        nvml->get_processes(nvml->cards[index].device, &count, processes) != NVML_OK)
        return 0;
    for (; listed < count && listed < GPU_MOST_PROCESSES; listed++)
        pids[listed] = processes[listed].pid;
    return listed;
}

static void close_nvml(void *state)
{
    const struct nvml *nvml = state;

    for (int i = 0; i < 2 * GPUS_MAX; i++) {
        if (nvml->cards[i / 2].gpm[i % 2] != NULL)
            nvml->gpm_free_sample(nvml->cards[i / 2].gpm[i % 2]);
    }
    if (nvml->is_started)
        nvml->stop();
}

const struct gpu_vendor gpu_vendor_nvidia = {
    .name = "NVML",
    .driver_path = "/proc/driver/nvidia",
    .pci_id = "0x10de\n",
    .state_size = sizeof(struct nvml),
    .open = open_nvml,
    .open_card = open_card,
    .read = read_card,
    .poll = poll_card,
    .list_processes = list_processes,
    .close = close_nvml,
};
