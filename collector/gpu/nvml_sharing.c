/* Reads what NVML knows of the parts of a card: its MIG instances, and each process's use. */
#include <stdio.h>
#include <string.h>

#include "collector/gpu/nvml_api.h"
#include "collector/sampler/scan.h"

#define ACCESS_PATH "/proc/driver/nvidia/capabilities/gpu%u/mig/gi%u/access"

/* As long as from one poll to the next. */
#define USE_WINDOW_MS (5 * SECOND_MS)

/* The kernel chooses it when the driver is loaded. 0 if it is not known. */
static unsigned find_caps_major(const struct reader *reader)
{
    char devices[4096];

    reader_peek(reader, devices, sizeof devices, "/proc/devices");
    for (const char *line = devices; *line != '\0'; line = scan_next_line(line)) {
        const int64_t major = scan_number(&line);

        if (major != ABSENT && strncmp(line, " nvidia-caps\n", strlen(" nvidia-caps\n")) == 0)
            return (unsigned)major;
    }
    return 0;
}

/* Slurm gives a job the card's file, and the capability files of its GPU and compute instance. */
static bool find_file(const struct nvml *nvml, const struct nvml_card *card, unsigned major,
                      struct gpu_instance *instance)
{
    char access[256];
    const char *cursor = access;

    reader_peek(nvml->reader, access, sizeof access, ACCESS_PATH, card->minor, instance->id);

    const int64_t minor = scan_prefix(&cursor, "DeviceFileMinor:") ? scan_number(&cursor) : ABSENT;
    instance->file = (struct gpu_file){.major = major, .minor = (unsigned)minor};
    snprintf(instance->file.path, GPU_PATH_SIZE, "/dev/nvidia-caps/nvidia-cap%u", (unsigned)minor);
    return minor != ABSENT;
}

/* NVML lists compute instances. Those of one GPU instance share its memory and its counters. */
size_t nvml_read_instances(void *state, unsigned index, int64_t span,
                           struct gpu_instance instances[GPU_MOST_INSTANCES])
{
    struct nvml *nvml = state;
    struct nvml_card *card = &nvml->cards[index];
    const unsigned major = find_caps_major(nvml->reader);
    uint32_t seen = 0;
    unsigned most;
    size_t count = 0;

    if (nvml->get_most_migs == NULL || nvml->get_mig_device == NULL ||
        nvml->get_instance_id == NULL || nvml->get_most_migs(card->device, &most) != NVML_OK)
        most = 0;
    for (unsigned i = 0; i < most && count < GPU_MOST_INSTANCES; i++) {
        struct gpu_instance *instance = &instances[count];
        struct nvml_device *mig;

        if (nvml->get_mig_device(card->device, i, &mig) != NVML_OK ||
            nvml->get_instance_id(mig, &instance->id) != NVML_OK ||
            instance->id >= NVML_INSTANCE_IDS || (seen >> instance->id & 1) != 0 ||
            !find_file(nvml, card, major, instance))
            continue;
        seen |= UINT32_C(1) << instance->id;
        record_init(&instance->line, &kind_gpu);
        nvml_read_memory(nvml, mig, &instance->line);
        nvml_read_gpm(nvml, card, instance->id, span, &instance->line);
        count++;
    }
    for (int id = 0; id < NVML_INSTANCE_IDS; id++)
        card->gpm[1 + id].has_earlier &= (seen >> id & 1) != 0;
    return count;
}

static void add_processes(struct gpu_processes *processes, const struct nvml_process *list,
                          unsigned count)
{
    const size_t earlier = processes->count;

    for (unsigned i = 0; i < count && processes->count < GPU_MOST_PROCESSES; i++) {
        bool is_new = true;

        for (size_t j = 0; j < earlier; j++)
            is_new &= processes->items[j].pid != list[i].pid;
        if (is_new)
            processes->items[processes->count++] = (struct gpu_process){
                list[i].pid, list[i].gpu_instance, .bytes = nvml_amount(list[i].memory)};
    }
}

/* A process that ran no kernel has no sample, and one can have several. */
static bool read_use(const struct nvml *nvml, struct nvml_device *device,
                     struct gpu_processes *processes)
{
    struct nvml_process_use samples[GPU_MOST_PROCESSES];
    unsigned count = GPU_MOST_PROCESSES;
    const int status = nvml->get_process_use(
        device, samples, &count, (unsigned long long)(clock_wall_ms() - USE_WINDOW_MS) * 1000);

    for (size_t i = 0; i < processes->count && status == NVML_OK; i++) {
        int64_t sum = 0;
        int64_t own = 0;

        for (unsigned j = 0; j < count && j < GPU_MOST_PROCESSES; j++) {
            if (samples[j].pid == processes->items[i].pid && samples[j].sm_pct <= 100) {
                sum += samples[j].sm_pct;
                own++;
            }
        }
        processes->items[i].busy_pct = own > 0 ? number_divide(sum, own) : 0;
    }
    return status == NVML_OK || status == NVML_NOT_FOUND;
}

void nvml_list_processes(void *state, unsigned index, struct gpu_processes *processes)
{
    const struct nvml *nvml = state;
    struct nvml_device *device = nvml->cards[index].device;
    struct nvml_process list[GPU_MOST_PROCESSES];
    unsigned count = GPU_MOST_PROCESSES;

    if (nvml->get_processes == NULL || nvml->get_processes(device, &count, list) != NVML_OK)
        return;
    processes->is_whole = true;
    add_processes(processes, list, count);
    count = GPU_MOST_PROCESSES;
    if (nvml->get_mps_clients == NULL || nvml->get_mps_clients(device, &count, list) != NVML_OK)
        count = 0;
    add_processes(processes, list, count);
    /* The kernels of MPS's clients count as its server's. */
    processes->knows_use =
        count == 0 && nvml->get_process_use != NULL && read_use(nvml, device, processes);
}
