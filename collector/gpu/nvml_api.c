#include "collector/gpu/nvml_api.h"

#include <dlfcn.h>
#include <string.h>

#include "collector/sampler/counter.h"
#include "lib/base/memory.h"

#define LIBRARY "libnvidia-ml.so.1"
#define AT(member) offsetof(struct nvml, member)
#define SHORTEST_GPM_MS 100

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
    {"nvmlDeviceGetMPSComputeRunningProcesses_v2", AT(get_mps_clients)},
    {"nvmlDeviceGetMPSComputeRunningProcesses_v3", AT(get_mps_clients)},
    {"nvmlDeviceGetProcessUtilization", AT(get_process_use)},
    {"nvmlDeviceGetMaxMigDeviceCount", AT(get_most_migs)},
    {"nvmlDeviceGetMigDeviceHandleByIndex", AT(get_mig_device)},
    {"nvmlDeviceGetGpuInstanceId", AT(get_instance_id)},
    {"nvmlDeviceGetCurrentClocksThrottleReasons", AT(get_throttling)},
    {"nvmlDeviceGetCurrentClocksEventReasons", AT(get_throttling)},
    {"nvmlDeviceGetTotalEccErrors", AT(get_ecc_errors)},
    {"nvmlDeviceGetFieldValues", AT(get_fields)},
    {"nvmlEventSetCreate", AT(new_events)},
    {"nvmlDeviceRegisterEvents", AT(watch_events)},
    {"nvmlEventSetWait_v2", AT(next_event)},
    {"nvmlEventSetFree", AT(free_events)},
    {"nvmlGpmMigSampleGet", AT(gpm_take_mig_sample)},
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
bool nvml_load(struct nvml *nvml, struct error *error)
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

int nvml_read_memory(const struct nvml *nvml, struct nvml_device *device, struct record *line)
{
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION};
    struct nvml_old_memory old;

    if (nvml->get_memory == NULL || nvml->get_memory(device, &memory) != NVML_OK) {
        const int status = nvml->get_old_memory(device, &old);

        if (status != NVML_OK)
            return status;
        memory = (struct nvml_memory){.total = old.total, .used = old.used};
    }
    record_set(line, GPU_MEM_USED_BYTES, nvml_amount(memory.used));
    record_set(line, GPU_MEM_TOTAL_BYTES, nvml_amount(memory.total));
    return NVML_OK;
}

static bool take_gpm_sample(const struct nvml *nvml, const struct nvml_card *card,
                            unsigned instance, struct nvml_gpm *gpm)
{
    for (int i = 0; i < 2; i++) {
        if (gpm->samples[i] == NULL && nvml->gpm_new_sample(&gpm->samples[i]) != NVML_OK) {
            gpm->samples[i] = NULL;
            return false;
        }
    }
    if (instance == GPU_NO_INSTANCE)
        return nvml->gpm_take_sample(card->device, gpm->samples[1]) == NVML_OK;
    return nvml->gpm_take_mig_sample != NULL &&
           nvml->gpm_take_mig_sample(card->device, instance, gpm->samples[1]) == NVML_OK;
}

static int64_t count_bytes(const struct nvml_gpm_metric *rate, int64_t span)
{
    return rate->status == NVML_OK && rate->value >= 0 && rate->value < 1e7
               ? number_divide((wide_int)(int64_t)(rate->value * (1 << 20)) * span, SECOND_MS)
               : ABSENT;
}

void nvml_read_gpm(struct nvml *nvml, struct nvml_card *card, unsigned instance, int64_t span,
                   struct record *line)
{
    const bool is_card = instance == GPU_NO_INSTANCE;
    struct nvml_gpm *gpm = &card->gpm[is_card ? 0 : 1 + instance];
    struct nvml_gpm_query *query = &nvml->query;
    struct nvml_gpm_metric *pcie = &query->metrics[COUNT_OF(gpm_metrics)];
    const bool had_earlier = gpm->has_earlier;

    gpm->has_earlier = card->has_gpm && take_gpm_sample(nvml, card, instance, gpm);
    if (!gpm->has_earlier)
        return;
    query->version = NVML_GPM_VERSION;
    query->count = COUNT_OF(gpm_metrics) + (is_card ? 2 : 0);
    query->earlier = gpm->samples[0];
    query->later = gpm->samples[1];
    gpm->samples[0] = query->later;
    gpm->samples[1] = query->earlier;
    for (size_t i = 0; i < COUNT_OF(gpm_metrics); i++)
        query->metrics[i] = (struct nvml_gpm_metric){.id = gpm_metrics[i].id};
    pcie[0] = (struct nvml_gpm_metric){.id = NVML_GPM_PCIE_TX, .status = NVML_UNSUPPORTED};
    pcie[1] = (struct nvml_gpm_metric){.id = NVML_GPM_PCIE_RX, .status = NVML_UNSUPPORTED};
    if (!had_earlier || span < SHORTEST_GPM_MS || nvml->gpm_compare(query) != NVML_OK)
        return;
    for (size_t i = 0; i < COUNT_OF(gpm_metrics); i++) {
        const double percent = query->metrics[i].value;

        if (query->metrics[i].status == NVML_OK && percent >= 0 && percent <= 200)
            record_set(line, gpm_metrics[i].field,
                       amount_percent((int64_t)(percent * 100 + 0.5), 10000));
    }
    record_set(line, GPU_PCIE_BYTES,
               amount_add(count_bytes(&pcie[0], span), count_bytes(&pcie[1], span)));
}
