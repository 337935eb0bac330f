#include "collector/gpu/sharing.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collector/gpu/job_gpus.h"
#include "collector/sampler/counter.h"

#define BIT(index) (UINT64_C(1) << (index))

/* Returns whether another file had that place before. */
static bool add_device(struct gpu_sharing *sharing, struct gpu_device device,
                       const struct gpu_file *file)
{
    struct device_files *files = &sharing->files;
    const dev_t before = files->numbers[files->count];
    char path[PATH_MAX];
    struct stat found;

    sharing->devices[files->count] = device;
    memcpy(files->paths[files->count], file->path, GPU_PATH_SIZE);
    reader_path(sharing->reader, path, "%s", file->path);
    files->numbers[files->count] = stat(path, &found) == 0 && S_ISCHR(found.st_mode)
                                       ? found.st_rdev
                                       : makedev(file->major, file->minor);
    return files->numbers[files->count++] != before;
}

void sharing_add_card(struct gpu_sharing *sharing, unsigned index, const struct gpu_file *file,
                      struct record *line)
{
    add_device(sharing, (struct gpu_device){sharing->card_count++, index, GPU_NO_INSTANCE, line},
               file);
}

/* Instances come and go between jobs. Then the holders' sets no longer fit, and are found anew. */
static void read_instances(struct gpu_sharing *sharing, int64_t span)
{
    const size_t before = sharing->files.count;
    bool has_changed = false;

    sharing->split = 0;
    sharing->files.count = sharing->card_count;
    for (size_t card = 0; card < sharing->card_count; card++) {
        const unsigned index = sharing->devices[card].index;
        struct gpu_instance found[GPU_MOST_INSTANCES];

        if (record_get(sharing->devices[card].line, GPU_MIG) != 1)
            continue;
        sharing->split |= BIT(card);

        const size_t count =
            sharing->vendor->read_instances(sharing->vendor_state, index, span, found);
        for (size_t i = 0; i < count && sharing->files.count < GPUS_MAX; i++) {
            struct record *line = &sharing->instance_lines[sharing->files.count];

            *line = found[i].line;
            has_changed |= add_device(sharing, (struct gpu_device){card, index, found[i].id, line},
                                      &found[i].file);
        }
    }
    if (has_changed || sharing->files.count != before)
        sharing->holders.list.count = 0;
}

/* The card, and its instance of that id if it has one. */
static uint64_t find_devices(const struct gpu_sharing *sharing, size_t card, unsigned instance)
{
    uint64_t devices = BIT(card);

    for (size_t i = sharing->card_count; i < sharing->files.count; i++) {
        if (sharing->devices[i].card == card && sharing->devices[i].instance == instance)
            devices |= BIT(i);
    }
    return devices;
}

static void see_processes(struct gpu_sharing *sharing, size_t card)
{
    struct gpu_processes processes = {0};

    sharing->vendor->list_processes(sharing->vendor_state, sharing->devices[card].index,
                                    &processes);
    for (size_t i = 0; i < processes.count; i++)
        holders_see_process(&sharing->holders, sharing->reader,
                            find_devices(sharing, card, processes.items[i].instance),
                            processes.items[i].pid);
}

static void measure_processes(struct gpu_sharing *sharing, size_t card)
{
    struct gpu_processes processes = {0};
    struct holder *const holders = sharing->holders.list.items;

    sharing->vendor->list_processes(sharing->vendor_state, sharing->devices[card].index,
                                    &processes);
    for (struct holder *each = holders; each < holders + sharing->holders.list.count; each++) {
        if ((each->cards & BIT(card)) == 0)
            continue;
        each->polls++;
        each->busy_pct_sum = processes.knows_use ? each->busy_pct_sum : ABSENT;
        each->bytes = processes.is_whole ? each->bytes : ABSENT;
    }
    for (size_t i = 0; i < processes.count; i++) {
        const struct gpu_process *process = &processes.items[i];
        struct holder *holder =
            holders_see_process(&sharing->holders, sharing->reader, 0, process->pid);

        if (holder == NULL || (holder->cards & BIT(card)) == 0)
            continue;
        holder->busy_pct_sum = amount_add(holder->busy_pct_sum, process->busy_pct);
        holder->bytes = amount_add(holder->bytes, process->bytes);
    }
}

/* Jobs on different instances of a card share nothing. */
static uint64_t find_shared(const struct gpu_sharing *sharing)
{
    return holders_find_shared(&sharing->holders) & ~sharing->split;
}

void sharing_poll(struct gpu_sharing *sharing)
{
    const uint64_t shared = find_shared(sharing);
    uint64_t wanted = 0;

    for (size_t i = 0; i < sharing->holders.list.count; i++) {
        struct holder *holder = &sharing->holders.list.items[i];

        holder->bytes = 0;
        wanted |= (holder->cards & shared) != 0 ? holder->cards : 0;
    }
    for (size_t card = 0; card < sharing->card_count; card++) {
        if ((wanted & BIT(card)) != 0)
            measure_processes(sharing, card);
    }
}

static void put_holder(const struct gpu_sharing *sharing, const struct holder *holder,
                       bool is_sharing, struct sample *sample)
{
    struct card_list cards = {0};
    struct card_list own = {0};
    uint64_t lacking = holder->cards & sharing->split; /* cards of which it has no known instance */
    struct record line;

    for (size_t i = 0; i < sharing->files.count; i++) {
        if ((holder->cards & BIT(i)) == 0)
            continue;
        if (i < sharing->card_count)
            cards.items[cards.count++] = sharing->devices[i].line;
        else
            lacking &= ~BIT(sharing->devices[i].card);
        if ((sharing->split & BIT(i)) == 0)
            own.items[own.count++] = sharing->devices[i].line;
    }
    if (lacking != 0)
        return;
    record_init(&line, &kind_job);
    record_set(&line, JOB_INCARNATION, holder->incarnation);
    job_gpus_set_health(&line, &cards);
    if (is_sharing) {
        record_set(&line, JOB_GPU_PART, JOB_GPU_PROCESSES);
        record_set(&line, JOB_GPUS_HOW, JOB_SHARED);
        record_set(&line, JOB_GPU_MEM_BYTES, holder->bytes);
        record_set(&line, JOB_GPU_BUSY_PCT,
                   number_min(number_divide(amount_times(holder->busy_pct_sum, 100), holder->polls),
                              10000));
    } else {
        record_set(&line, JOB_GPU_PART, JOB_GPU_INSTANCE);
        record_set(&line, JOB_GPUS_HOW, holder->is_confined ? JOB_MEASURED : JOB_ESTIMATED);
        record_set(&line, JOB_GPUS, (int64_t)own.count);
        job_gpus_set_use(&line, &own);
    }
    sample_put(sample, &line);
}

void sharing_read(struct gpu_sharing *sharing, struct sample *sample, int64_t span)
{
    read_instances(sharing, span);

    const bool needs_processes =
        holders_follow(&sharing->holders, sharing->reader, sample, &sharing->files);
    for (size_t card = 0; card < sharing->card_count && needs_processes; card++)
        see_processes(sharing, card);
    if (!sample->knows_jobs && record_get(&sample->node, NODE_JOBS) == ABSENT)
        return;
    for (size_t card = 0; card < sharing->card_count; card++)
        holders_describe(&sharing->holders, card, sharing->split, sharing->devices[card].line);
    sharing_poll(sharing);

    const uint64_t shared = find_shared(sharing);
    for (size_t i = 0; i < sharing->holders.list.count; i++) {
        struct holder *holder = &sharing->holders.list.items[i];

        if ((holder->cards & (shared | sharing->split)) != 0)
            put_holder(sharing, holder, (holder->cards & shared) != 0, sample);
        holder->busy_pct_sum = holder->polls = 0;
    }
}
