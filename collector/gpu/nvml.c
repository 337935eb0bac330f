#include "collector/gpu/nvml.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "lib/base/memory.h"

#define LIBRARY "libnvidia-ml.so.1"
#define AT(member) offsetof(struct nvml, member)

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

/* The library has threads of its own, so it is never unloaded. */
bool nvml_open(struct nvml *nvml, struct error *error)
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

bool nvml_has_gpm(const struct nvml *nvml, struct nvml_device *device)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};

    return nvml->gpm_get_support != NULL && nvml->gpm_new_sample != NULL &&
           nvml->gpm_free_sample != NULL && nvml->gpm_take_sample != NULL &&
           nvml->gpm_compare != NULL && nvml->gpm_get_support(device, &support) == NVML_OK &&
           support.is_supported != 0;
}

void nvml_close(struct nvml *nvml)
{
    if (nvml->is_started)
        nvml->stop();
    nvml->is_started = false;
}
