/* Reads AMD's Instinct GPUs from the files of the amdgpu driver. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/gpu/amd_metrics.h"
#include "collector/gpu/amd_topology.h"
#include "collector/sampler/counter.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/memory.h"

#define DRM_MAJOR 226

/* A device's state is in the card of its first partition. */
struct card {
    const struct card *first;
    char hwmon[32];      /* its folder's name */
    char pci_id[16];     /* as in the file `device` */
    char mode[16];       /* of partitioning, when it was opened */
    int64_t power_minor; /* as in the line */
    bool has_sensor;     /* for power */
    struct amd_metrics polled;
    struct amd_metrics earlier; /* at the last reading */
};

struct amd {
    const struct reader *reader;
    struct amd_gpu gpus[GPUS_MAX];
    struct card cards[GPUS_MAX];
};

static void read_text(const struct amd *amd, unsigned index, const char *file, char *text,
                      size_t size)
{
    reader_peek(amd->reader, text, size, AMD_FILE, amd->gpus[index].device, file);
    text[strcspn(text, "\n")] = '\0';
}

static int64_t read_number(const struct amd *amd, unsigned index, const char *file)
{
    return reader_peek_number(amd->reader, AMD_FILE, amd->gpus[index].device, file);
}

/* From the first of two files that answers. */
static int64_t read_sensor(const struct amd *amd, unsigned index, const char *file,
                           const char *other)
{
    int64_t value = ABSENT;

    for (int i = 0; i < 2 && value == ABSENT; i++)
        value = reader_peek_number(amd->reader, AMD_FILE "/%s/%s", amd->gpus[index].device, "hwmon",
                                   amd->cards[index].first->hwmon, i == 0 ? file : other);
    return value;
}

static int64_t read_milliwatts(const struct amd *amd, unsigned index)
{
    const int64_t microwatts = read_sensor(amd, index, "power1_average", "power1_input");

    return microwatts > 0 ? number_divide(microwatts, 1000) : ABSENT;
}

static struct amd_metrics read_metrics(const struct amd *amd, unsigned index)
{
    unsigned char bytes[AMD_METRICS_SIZE];
    char path[PATH_MAX];
    const int fd =
        open(reader_path(amd->reader, path, AMD_FILE, amd->gpus[index].device, "gpu_metrics"),
             O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd >= 0 ? read(fd, bytes, sizeof bytes) : 0;

    if (fd >= 0)
        close(fd);
    return amd_metrics_parse(bytes, size > 0 ? (size_t)size : 0);
}

static void open_device(struct amd *amd, unsigned index)
{
    struct card *card = &amd->cards[index];
    struct folder folder;
    char path[PATH_MAX];

    snprintf(path, sizeof path, AMD_FILE, amd->gpus[index].device, "hwmon");
    if (folder_open_rooted(&folder, amd->reader, path)) {
        const char *name = folder_next(&folder);

        snprintf(card->hwmon, sizeof card->hwmon, "%s", name != NULL ? name : "");
        folder_close(&folder);
    }
    read_text(amd, index, "device", card->pci_id, sizeof card->pci_id);
    read_text(amd, index, "current_compute_partition", card->mode, sizeof card->mode);
    card->has_sensor = read_milliwatts(amd, index) != ABSENT;
}

static bool is_mi250(const struct card *card)
{
    return strcmp(card->pci_id, "0x7408") == 0 || strcmp(card->pci_id, "0x740c") == 0;
}

static bool is_mi300a(const struct card *card)
{
    return strcmp(card->pci_id, "0x74a0") == 0;
}

/* The two dies of an MI250 are neighbouring PCI devices, and one reports the power of both. */
static void pair_dies(struct amd *amd, unsigned count)
{
    unsigned second = 0;

    for (unsigned first = 0; first < count; first++) {
        if (!is_mi250(&amd->cards[first]) || !amd->cards[first].has_sensor)
            continue;
        while (second < count && (!is_mi250(&amd->cards[second]) || amd->cards[second].has_sensor))
            second++;
        if (second < count)
            amd->cards[first].power_minor = amd->cards[second++].power_minor =
                amd->gpus[first].minor;
    }
}

static bool open_amd(void *state, const struct reader *reader, unsigned *count, struct error *error)
{
    struct amd *amd = state;

    amd->reader = reader;
    *count = amd_find_gpus(reader, amd->gpus);
    if (*count > GPUS_MAX)
        return true;
    for (unsigned i = 0; i < *count; i++) {
        const struct amd_gpu *gpu = &amd->gpus[i];

        amd->cards[i].first = &amd->cards[i] - number_max(gpu->partition, 0);
        amd->cards[i].power_minor = gpu->partition >= 0 ? (int64_t)gpu->device : ABSENT;
        amd->cards[i].earlier.cycles = ABSENT;
        if (gpu->partition <= 0)
            open_device(amd, i);
    }
    pair_dies(amd, *count);
    return *count > 0 || error_set(error, "amdgpu has no Instinct card");
}

static const char *open_card(void *state, unsigned index, struct gpu_identity *identity)
{
    const struct amd *amd = state;
    const struct amd_gpu *gpu = &amd->gpus[index];
    char serial[32];

    /* Not every model has a serial number, and dies or partitions can have the same. */
    read_text(amd, index, "unique_id", serial, sizeof serial);
    snprintf(identity->uuid, sizeof identity->uuid, "AMD-%s%s%u", serial,
             *serial != '\0' ? "-" : "", gpu->minor);
    read_text(amd, index, "product_name", identity->model, sizeof identity->model);
    identity->file = (struct gpu_file){.major = DRM_MAJOR, .minor = gpu->minor};
    snprintf(identity->file.path, GPU_PATH_SIZE, "/dev/dri/renderD%u", gpu->minor);
    identity->power_minor = amd->cards[index].power_minor;
    return NULL;
}

static void poll_card(void *state, unsigned index, struct gpu_poll *poll)
{
    struct amd *amd = state;
    struct card *card = &amd->cards[index];
    const int partition = amd->gpus[index].partition;

    if (partition <= 0) {
        card->polled = read_metrics(amd, index);
        poll->milliwatts = read_milliwatts(amd, index);
    }
    poll->busy_pct = partition < 0 ? read_number(amd, index, "gpu_busy_percent")
                                   : card->first->polled.busy_pct[partition];
    memcpy(poll->is_throttled, card->first->polled.is_throttled, sizeof poll->is_throttled);
}

/* The driver counts no time for a process, only its memory. */
static void list_processes(void *state, unsigned index, struct gpu_processes *processes)
{
    const struct amd *amd = state;
    const long long id = amd->gpus[index].kfd_id;
    struct folder folder;

    if (id == ABSENT || !folder_open_rooted(&folder, amd->reader, AMD_KFD_PATH "/proc"))
        return;
    for (const char *name;
         processes->count < GPU_MOST_PROCESSES && (name = folder_next(&folder)) != NULL;) {
        const int64_t bytes =
            reader_peek_number(amd->reader, AMD_KFD_PATH "/proc/%s/vram_%lld", name, id);

        if (bytes > 0)
            processes->items[processes->count++] =
                (struct gpu_process){(unsigned)scan_number(&name), GPU_NO_INSTANCE, bytes, ABSENT};
    }
    processes->is_whole = !folder.failed && processes->count < GPU_MOST_PROCESSES;
    folder_close(&folder);
}

/*
 * Partitions can draw on one pool, and an MI300A has no VRAM but uses the node's memory. Each of
 * these has only what its processes hold.
 */
static void read_memory(struct amd *amd, unsigned index, struct record *line)
{
    if (amd->gpus[index].partition < 0 && !is_mi300a(&amd->cards[index])) {
        record_set(line, GPU_MEM_USED_BYTES, read_number(amd, index, "mem_info_vram_used"));
        record_set(line, GPU_MEM_TOTAL_BYTES, read_number(amd, index, "mem_info_vram_total"));
        return;
    }

    struct gpu_processes processes = {0};
    int64_t used = 0;
    list_processes(amd, index, &processes);
    for (size_t i = 0; i < processes.count; i++)
        used = amount_add(used, processes.items[i].bytes);
    record_set(line, GPU_MEM_USED_BYTES, processes.is_whole ? used : ABSENT);
}

static int64_t rise(int64_t earlier, int64_t later)
{
    return earlier != ABSENT && later != ABSENT ? (later - earlier) & UINT32_MAX : ABSENT;
}

static void set_throttling(const struct amd_metrics *earlier, const struct amd_metrics *later,
                           struct record *line)
{
    const int64_t cycles = rise(earlier->cycles, later->cycles);
    int64_t heat = ABSENT;

    if (cycles <= 0 || cycles > INT32_MAX)
        return;
    for (size_t i = 0; i < COUNT_OF(later->heat_cycles); i++)
        heat = number_max(heat, rise(earlier->heat_cycles[i], later->heat_cycles[i]));
    record_set(line, GPU_THROTTLED_HEAT_PCT, amount_percent(heat, cycles));
    record_set(line, GPU_THROTTLED_POWER_PCT,
               amount_percent(rise(earlier->power_cycles, later->power_cycles), cycles));
    record_set(line, GPU_THROTTLED_BRAKE_PCT,
               amount_percent(rise(earlier->brake_cycles, later->brake_cycles), cycles));
}

/* What the whole device counts. Before the MI200, the count of energy has only 32 bits. */
static void read_device(const struct amd *amd, unsigned index, struct gpu_reading *reading)
{
    static const char *const keys[] = {"ue: "};
    const struct card *card = &amd->cards[index];
    char errors[128];
    char mode[sizeof card->mode];

    reading->counts_energy =
        card->polled.millijoules != ABSENT && strcmp(card->pci_id, "0x7400") >= 0;
    reading->millijoules = card->polled.millijoules;
    reading->link_bytes = amd->gpus[index].partition < 0 ? card->polled.xgmi_bytes : ABSENT;
    if (!reader_peek(amd->reader, errors, sizeof errors, AMD_FILE, amd->gpus[index].device,
                     "ras/umc_err_count"))
        reader_peek(amd->reader, errors, sizeof errors, AMD_FILE, amd->gpus[index].device,
                    "ras/aca_umc");
    scan_keyed(errors, 0, keys, &reading->ecc_errors, 1);
    read_text(amd, index, "current_compute_partition", mode, sizeof mode);
    reading->is_stale = *mode != '\0' && strcmp(mode, card->mode) != 0;
}

static const char *read_card(void *state, unsigned index, int64_t span, struct gpu_reading *reading)
{
    struct amd *amd = state;
    struct card *card = &amd->cards[index];
    struct record *line = &reading->line;

    (void)span;
    read_memory(amd, index, line);
    /* The hottest spot, else the edge. */
    record_set(line, GPU_TEMPERATURE_C,
               number_divide(read_sensor(amd, index, "temp2_input", "temp1_input"), 1000));
    set_throttling(&card->earlier, &card->first->polled, line);
    card->earlier = card->first->polled;
    if (card == card->first)
        read_device(amd, index, reading);
    return record_has(line, GPU_MEM_USED_BYTES) || record_has(line, GPU_BUSY_PCT)
               ? NULL
               : "its files in /sys/class/drm cannot be read";
}

const struct gpu_vendor gpu_vendor_amd = {
    .name = "amdgpu",
    .driver_path = "/sys/module/amdgpu",
    .pci_id = "0x1002\n",
    .takes_class = amd_takes_class,
    .state_size = sizeof(struct amd),
    .has_card = amd_has_card,
    .open = open_amd,
    .open_card = open_card,
    .read = read_card,
    .poll = poll_card,
    .list_processes = list_processes,
};
