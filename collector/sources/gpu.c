/* NVIDIA GPUs, through NVML. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collector/gpu/holders.h"
#include "collector/gpu/nvml.h"
#include "collector/sampler/source.h"
#include "lib/base/log.h"

#define DRIVER_PATH "/proc/driver/nvidia"
#define DEVICE_MAJOR 195
#define MOST_WATTS 5000
#define MOST_PROCESSES 1024

/* NVML's figures for use and power cover a second at most, so they are polled and averaged. */
#define POLL_MS (5 * SECOND_MS)
#define SHORTEST_GPM_MS 100

static const struct {
    unsigned id;
    int field;
} gpm_metrics[] = {
    {NVML_GPM_BUSY, GPU_BUSY_PCT},           {NVML_GPM_SM, GPU_SM_PCT},
    {NVML_GPM_OCCUPANCY, GPU_OCCUPANCY_PCT}, {NVML_GPM_TENSOR, GPU_TENSOR_PCT},
    {NVML_GPM_FP64, GPU_FP64_PCT},           {NVML_GPM_DRAM, GPU_DRAM_PCT},
};

struct mean {
    int64_t sum;
    int64_t count;
};

struct card {
    struct nvml_device *device;
    char uuid[NVML_TEXT_SIZE];
    char model[NVML_TEXT_SIZE];
    unsigned minor;
    struct mean busy_pct;
    struct mean milliwatts;
    struct counter millijoules;
    struct nvml_gpm_sample *gpm[2]; /* the earlier and the later; NULL without GPM */
    bool has_earlier;
    struct record line;
};

struct gpus {
    struct nvml nvml;
    struct card *cards;
    struct device_files files; /* one for each card */
    struct holders holders;
    struct nvml_gpm_query *query;
    int64_t read_ms;
    bool lacks_card;
};

static bool has_driver(const struct reader *reader)
{
    return reader_exists(reader, DRIVER_PATH);
}

static int64_t as_amount(unsigned long long value)
{
    return value <= INT64_MAX ? (int64_t)value : ABSENT;
}

/* Returns NVML's status. */
static int open_card(const struct nvml *nvml, unsigned index, struct card *card)
{
    int status = nvml->get_device(index, &card->device);

    if (status == NVML_OK)
        status = nvml->get_uuid(card->device, card->uuid, sizeof card->uuid - 1);
    if (status == NVML_OK)
        status = nvml->get_minor(card->device, &card->minor);
    if (status != NVML_OK)
        return status;
    if (nvml->get_model(card->device, card->model, sizeof card->model - 1) != NVML_OK)
        *card->model = '\0';
    if (nvml_has_gpm(nvml, card->device) && nvml->gpm_new_sample(&card->gpm[0]) == NVML_OK &&
        nvml->gpm_new_sample(&card->gpm[1]) != NVML_OK)
        card->gpm[1] = NULL;
    return NVML_OK;
}

static void add_file(struct device_files *files, const struct reader *reader, unsigned minor)
{
    char path[PATH_MAX];
    struct stat file;

    snprintf(files->paths[files->count], sizeof files->paths[0], "/dev/nvidia%u", minor);
    reader_path(reader, path, "%s", files->paths[files->count]);
    files->numbers[files->count++] = stat(path, &file) == 0 && S_ISCHR(file.st_mode)
                                         ? file.st_rdev
                                         : makedev(DEVICE_MAJOR, minor);
}

static bool open_cards(struct gpus *gpus, const struct reader *reader, struct error *error)
{
    struct nvml *nvml = &gpus->nvml;
    unsigned count = 0;

    if (!nvml_open(nvml, error))
        return false;

    int status = nvml->get_count(&count);
    if (status != NVML_OK || count == 0)
        return error_set(error, "NVML finds no GPU%s%s", status != NVML_OK ? ": " : "",
                         status != NVML_OK ? nvml->explain(status) : "");
    if (count > GPUS_MAX)
        return error_set(error, "%u GPUs are past the limit of %d", count, GPUS_MAX);
    gpus->cards = memory_zeroed(count, sizeof *gpus->cards);
    gpus->query = memory_zeroed(1, sizeof *gpus->query);
    for (unsigned i = 0; i < count; i++) {
        struct card *card = &gpus->cards[gpus->files.count];

        status = open_card(nvml, i, card);
        if (status == NVML_OK) {
            add_file(&gpus->files, reader, card->minor);
        } else {
            log_say("leaving out GPU %u: %s", i, nvml->explain(status));
            gpus->lacks_card = true;
        }
    }
    return gpus->files.count > 0 || error_set(error, "NVML can open no GPU");
}

static void add_to_mean(struct mean *mean, int64_t value)
{
    mean->sum += value;
    mean->count++;
}

static int64_t take_mean(struct mean *mean, int64_t times, int64_t divided_by)
{
    const struct mean taken = *mean;

    *mean = (struct mean){0};
    return number_divide((wide_int)taken.sum * times, (wide_int)taken.count * divided_by);
}

static void poll_cards(void *state, struct reader *reader)
{
    const struct gpus *gpus = state;

    (void)reader;
    for (struct card *card = gpus->cards; card < gpus->cards + gpus->files.count; card++) {
        struct nvml_use use;
        unsigned milliwatts;

        if (gpus->nvml.get_use(card->device, &use) == NVML_OK && use.gpu_pct <= 100)
            add_to_mean(&card->busy_pct, use.gpu_pct);
        if (gpus->nvml.get_milliwatts(card->device, &milliwatts) == NVML_OK &&
            milliwatts <= MOST_WATTS * 1000)
            add_to_mean(&card->milliwatts, milliwatts);
    }
}

static int64_t poll_ms(const void *state)
{
    (void)state;
    return POLL_MS;
}

/* Returns NVML's status. */
static int read_memory(const struct nvml *nvml, struct card *card)
{
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION};
    struct nvml_old_memory old;

    if (nvml->get_memory == NULL || nvml->get_memory(card->device, &memory) != NVML_OK) {
        const int status = nvml->get_old_memory(card->device, &old);

        if (status != NVML_OK)
            return status;
        memory = (struct nvml_memory){.total = old.total, .used = old.used};
    }
    record_set(&card->line, GPU_MEM_USED_BYTES, as_amount(memory.used));
    record_set(&card->line, GPU_MEM_TOTAL_BYTES, as_amount(memory.total));
    return NVML_OK;
}

/* Cards before Volta count no energy, and the mean of the polls stands in. */
static void read_energy(const struct nvml *nvml, struct card *card, int64_t span)
{
    const int64_t polled = take_mean(&card->milliwatts, 1, 1);
    unsigned long long total;
    const bool counts =
        nvml->get_millijoules != NULL && nvml->get_millijoules(card->device, &total) == NVML_OK;
    const int64_t rise = counter_advance(&card->millijoules, counts ? as_amount(total) : ABSENT);

    if (span == ABSENT || rise > MOST_WATTS * (span + SECOND_MS))
        return;

    const int64_t millijoules =
        counts ? rise : number_divide(amount_times(polled, span), SECOND_MS);
    record_set(&card->line, GPU_ENERGY_J, number_divide(millijoules, 100));
    record_set(&card->line, GPU_POWER_W,
               counts ? number_divide((wide_int)millijoules * 10, span)
                      : number_divide(polled, 100));
}

static void read_gpm(const struct gpus *gpus, struct card *card, int64_t span)
{
    struct nvml_gpm_query *query = gpus->query;
    const bool had_earlier = card->has_earlier;

    if (card->gpm[1] == NULL)
        return;
    card->has_earlier = gpus->nvml.gpm_take_sample(card->device, card->gpm[1]) == NVML_OK;
    query->version = NVML_GPM_VERSION;
    query->count = COUNT_OF(gpm_metrics);
    query->earlier = card->gpm[0];
    query->later = card->gpm[1];
    card->gpm[0] = query->later;
    card->gpm[1] = query->earlier;
    for (size_t i = 0; i < COUNT_OF(gpm_metrics); i++)
        query->metrics[i] = (struct nvml_gpm_metric){.id = gpm_metrics[i].id};
    if (!had_earlier || !card->has_earlier || span < SHORTEST_GPM_MS ||
        gpus->nvml.gpm_compare(query) != NVML_OK)
        return;
    for (size_t i = 0; i < COUNT_OF(gpm_metrics); i++) {
        const double percent = query->metrics[i].value;

        if (query->metrics[i].status == NVML_OK && percent >= 0 && percent <= 200)
            record_set(&card->line, gpm_metrics[i].field,
                       amount_percent((int64_t)(percent * 100 + 0.5), 10000));
    }
}

/* Returns the status of the one call that every working card answers. */
static int read_card(const struct gpus *gpus, struct card *card, int64_t span)
{
    const struct nvml *nvml = &gpus->nvml;
    struct record *line = &card->line;
    unsigned value;
    unsigned pending;

    record_init(line, &kind_gpu);
    record_set_text(line, GPU_UUID, card->uuid);
    record_set_text(line, GPU_MODEL, card->model);
    record_set(line, GPU_MINOR, card->minor);
    record_set(line, GPU_MIG,
               nvml->get_mig != NULL && nvml->get_mig(card->device, &value, &pending) == NVML_OK &&
                   value != 0);
    record_set(line, GPU_BUSY_PCT, take_mean(&card->busy_pct, 100, 1));
    if (nvml->get_temperature != NULL &&
        nvml->get_temperature(card->device, NVML_DIE_SENSOR, &value) == NVML_OK)
        record_set(line, GPU_TEMPERATURE_C, value);
    read_energy(nvml, card, span);
    read_gpm(gpus, card, span);
    return read_memory(nvml, card);
}

static void see_processes(struct gpus *gpus, const struct reader *reader, size_t index)
{
    struct nvml_process processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;

    if (gpus->nvml.get_processes == NULL ||
        gpus->nvml.get_processes(gpus->cards[index].device, &count, processes) != NVML_OK)
        return;
    for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++)
        holders_see_process(&gpus->holders, reader, index, processes[i].pid);
}

static void find_holders(struct gpus *gpus, const struct reader *reader,
                         const struct sample *sample)
{
    const bool needs_processes = holders_follow(&gpus->holders, reader, sample, &gpus->files);
    uint64_t split = 0;

    for (size_t i = 0; i < gpus->files.count; i++) {
        split |= (uint64_t)record_get(&gpus->cards[i].line, GPU_MIG) << i;
        if (needs_processes)
            see_processes(gpus, reader, i);
    }
    if (!sample->knows_jobs && record_get(&sample->node, NODE_JOBS) == ABSENT)
        return;
    for (size_t i = 0; i < gpus->files.count; i++)
        holders_describe(&gpus->holders, i, split, &gpus->cards[i].line);
}

static void report(const struct gpus *gpus, struct sample *sample)
{
    int64_t busy = gpus->lacks_card ? ABSENT : 0;
    int64_t power = busy;

    for (struct card *card = gpus->cards; card < gpus->cards + gpus->files.count; card++) {
        busy = amount_add(busy, record_get(&card->line, GPU_BUSY_PCT));
        power = amount_add(power, record_get(&card->line, GPU_POWER_W));
        sample_put(sample, &card->line);
    }
    record_set(&sample->node, NODE_GPU_BUSY_PCT, number_divide(busy, gpus->files.count));
    record_set(&sample->node, NODE_GPU_POWER_W, power);
}

static bool read_gpus(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct gpus *gpus = state;
    bool any_answers = false;
    int status = NVML_OK;

    if (gpus->cards == NULL && !open_cards(gpus, reader, error))
        return false;

    /* After a slow start the counters were first read well into the interval. */
    const int64_t now = clock_steady_ms();
    const bool is_whole = now - gpus->read_ms + SECOND_MS >= sample->span;
    gpus->read_ms = now;
    poll_cards(gpus, reader);
    for (size_t i = 0; i < gpus->files.count; i++) {
        status = read_card(gpus, &gpus->cards[i], is_whole ? sample->span : ABSENT);
        any_answers |= status == NVML_OK || status == NVML_UNSUPPORTED;
    }
    if (!any_answers)
        return error_set(error, "no GPU answers: %s", gpus->nvml.explain(status));
    find_holders(gpus, reader, sample);
    report(gpus, sample);
    return true;
}

static void show_gpus(const void *state, const struct sample *sample)
{
    static const int fields[] = {
        GPU_MINOR,           GPU_MIG,          GPU_JOBS, GPU_JOB, GPU_JOB_HOW, GPU_MEM_USED_BYTES,
        GPU_MEM_TOTAL_BYTES, GPU_TEMPERATURE_C};
    const struct gpus *gpus = state;

    (void)sample;
    for (const struct card *card = gpus->cards; card < gpus->cards + gpus->files.count; card++) {
        source_show_text(card->model, "gpu.%s.model", card->uuid);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            source_show(record_get(&card->line, fields[i]), "gpu.%s.%s", card->uuid,
                        kind_gpu.fields[fields[i]].name);
        source_show(amount_times(counter_total(&card->millijoules), 1000), "gpu.%s.energy_uj",
                    card->uuid);
        source_show(card->has_earlier, "gpu.%s.gpm", card->uuid);
    }
}

static void close_gpus(void *state)
{
    struct gpus *gpus = state;

    for (size_t i = 0; i < 2 * gpus->files.count; i++) {
        if (gpus->cards[i / 2].gpm[i % 2] != NULL)
            gpus->nvml.gpm_free_sample(gpus->cards[i / 2].gpm[i % 2]);
    }
    nvml_close(&gpus->nvml);
    free(gpus->cards);
    free(gpus->query);
    free(gpus->holders.list.items);
}

const struct source source_gpu = {
    .name = "gpu",
    .place = SOURCE_IN_CHILD,
    .state_size = sizeof(struct gpus),
    .read = read_gpus,
    .show = show_gpus,
    .close = close_gpus,
    .is_present = has_driver,
    .lacking = DRIVER_PATH,
    .tend_ms = poll_ms,
    .tend = poll_cards,
    .needs_jobs = true,
    .start_ms = 2 * MINUTE_MS,
};
