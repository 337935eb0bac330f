/* Each GPU's use, memory and energy, and the job that holds it. Vendors are in collector/gpu/. */
#include <stdlib.h>

#include "collector/gpu/job_gpus.h"
#include "collector/gpu/sharing.h"
#include "collector/sampler/source.h"
#include "lib/base/log.h"

#define MOST_WATTS 5000

/* A card's figures for use and power cover a second at most, so they are polled and averaged. */
#define POLL_MS (5 * SECOND_MS)

struct mean {
    int64_t sum;
    int64_t count;
};

struct card {
    unsigned index; /* the vendor's */
    struct gpu_identity identity;
    struct mean busy_pct;
    struct mean milliwatts;
    struct mean throttled[GPU_THROTTLES];
    struct counter millijoules;
    struct counter ecc_errors;
    struct counter link_bytes;
    struct gpu_reading reading;
};

struct gpus {
    const struct gpu_vendor *vendor;
    void *vendor_state;
    struct card *cards;
    size_t count;
    struct gpu_sharing sharing;
    int64_t read_ms;
    bool lacks_card;
};

static bool open_cards(struct gpus *gpus, const struct reader *reader, struct error *error)
{
    unsigned count = 0;

    gpus->vendor = gpu_vendor_find(reader);
    if (gpus->vendor == NULL)
        return error_set(error, "its driver is no longer loaded");
    gpus->vendor_state = memory_zeroed(1, gpus->vendor->state_size);
    if (!gpus->vendor->open(gpus->vendor_state, reader, &count, error))
        return false;
    if (count > GPUS_MAX)
        return error_set(error, "%u GPUs are past the limit of %d", count, GPUS_MAX);
    gpus->cards = memory_zeroed(count, sizeof *gpus->cards);
    gpus->sharing.vendor = gpus->vendor;
    gpus->sharing.vendor_state = gpus->vendor_state;
    gpus->sharing.reader = reader;
    for (unsigned i = 0; i < count; i++) {
        struct card *card = &gpus->cards[gpus->count];

        card->index = i;
        card->identity = (struct gpu_identity){.power_minor = ABSENT};

        const char *fault = gpus->vendor->open_card(gpus->vendor_state, i, &card->identity);
        gpus->lacks_card |= fault != NULL;
        if (fault != NULL) {
            log_say("leaving out GPU %u: %s", i, fault);
            continue;
        }
        sharing_add_card(&gpus->sharing, i, &card->identity.file, &card->reading.line);
        gpus->count++;
    }
    return gpus->count > 0 || error_set(error, "%s can open no GPU", gpus->vendor->name);
}

static void add_to_mean(struct mean *mean, int64_t value)
{
    mean->sum += value;
    mean->count++;
}

static int64_t take_mean(struct mean *mean, int64_t times)
{
    const struct mean taken = *mean;

    *mean = (struct mean){0};
    return number_divide((wide_int)taken.sum * times, taken.count);
}

static void poll_cards(const struct gpus *gpus)
{
    for (struct card *card = gpus->cards; card < gpus->cards + gpus->count; card++) {
        struct gpu_poll poll = {ABSENT, ABSENT, {ABSENT, ABSENT, ABSENT}};

        gpus->vendor->poll(gpus->vendor_state, card->index, &poll);
        if (poll.busy_pct >= 0 && poll.busy_pct <= 100)
            add_to_mean(&card->busy_pct, poll.busy_pct);
        if (poll.milliwatts >= 0 && poll.milliwatts <= MOST_WATTS * INT64_C(1000))
            add_to_mean(&card->milliwatts, poll.milliwatts);
        for (int i = 0; i < GPU_THROTTLES; i++) {
            if (poll.is_throttled[i] != ABSENT)
                add_to_mean(&card->throttled[i], 100 * poll.is_throttled[i]);
        }
    }
}

static void poll_gpus(void *state, struct reader *reader)
{
    struct gpus *gpus = state;

    (void)reader;
    poll_cards(gpus);
    sharing_poll(&gpus->sharing);
}

static int64_t poll_ms(const void *state)
{
    (void)state;
    return POLL_MS;
}

static void set_energy(struct card *card, int64_t span)
{
    const int64_t polled = take_mean(&card->milliwatts, 1);
    const bool counts = card->reading.counts_energy;
    const int64_t rise =
        counter_advance(&card->millijoules, counts ? card->reading.millijoules : ABSENT);

    if (span == ABSENT || rise > MOST_WATTS * (span + SECOND_MS))
        return;

    const int64_t millijoules =
        counts ? rise : number_divide(amount_times(polled, span), SECOND_MS);
    record_set(&card->reading.line, GPU_ENERGY_J, number_divide(millijoules, 100));
    record_set(&card->reading.line, GPU_POWER_W,
               counts ? number_divide((wide_int)millijoules * 10, span)
                      : number_divide(polled, 100));
}

/* Returns NULL, or why the card does not answer. */
static const char *read_card(const struct gpus *gpus, struct card *card, int64_t span)
{
    struct record *line = &card->reading.line;

    card->reading = (struct gpu_reading){
        .faults = ABSENT, .millijoules = ABSENT, .ecc_errors = ABSENT, .link_bytes = ABSENT};
    record_init(line, &kind_gpu);
    record_set_text(line, GPU_UUID, card->identity.uuid);
    record_set_text(line, GPU_MODEL, card->identity.model);
    record_set(line, GPU_MINOR, card->identity.file.minor);
    record_set(line, GPU_POWER_MINOR, card->identity.power_minor);
    record_set(line, GPU_MIG, 0);
    record_set(line, GPU_BUSY_PCT, take_mean(&card->busy_pct, 100));
    for (int i = 0; i < GPU_THROTTLES; i++)
        record_set(line, GPU_THROTTLED_POWER_PCT + i, take_mean(&card->throttled[i], 100));

    const char *fault = gpus->vendor->read(gpus->vendor_state, card->index, span, &card->reading);
    const int64_t link_bytes = counter_advance(&card->link_bytes, card->reading.link_bytes);
    set_energy(card, span);
    record_set(line, GPU_NVLINK_BYTES, span != ABSENT ? link_bytes : ABSENT);
    record_set(line, GPU_ECC_ERRORS, counter_advance(&card->ecc_errors, card->reading.ecc_errors));
    return fault;
}

/* A card whose sensor is on another's line adds nothing. */
static void report(const struct gpus *gpus, struct sample *sample)
{
    int64_t busy = gpus->lacks_card ? ABSENT : 0;
    int64_t power = busy;
    int64_t faults = ABSENT;
    int64_t slowed = ABSENT;

    for (struct card *card = gpus->cards; card < gpus->cards + gpus->count; card++) {
        struct record *line = &card->reading.line;
        const int64_t errors = record_get(line, GPU_ECC_ERRORS);

        busy = amount_add(busy, record_get(line, GPU_BUSY_PCT));
        if (gpu_has_own_sensor(line))
            power = amount_add(power, record_get(line, GPU_POWER_W));
        if (errors != ABSENT || card->reading.faults != ABSENT)
            faults =
                amount_add(number_max(faults, 0),
                           amount_add(number_max(errors, 0), number_max(card->reading.faults, 0)));
        slowed = number_max(slowed, gpu_slowed_pct(line));
        sample_put(sample, line);
    }
    record_set(&sample->node, NODE_GPU_BUSY_PCT, number_divide(busy, gpus->count));
    record_set(&sample->node, NODE_GPU_POWER_W, power);
    record_set(&sample->node, NODE_GPU_FAULTS, faults);
    record_set(&sample->node, NODE_GPU_SLOWED_PCT, slowed);
}

static bool read_gpus(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct gpus *gpus = state;
    bool any_answers = false;
    const char *fault = NULL;

    if (gpus->cards == NULL && !open_cards(gpus, reader, error))
        return false;

    /* After a slow start the counters were first read well into the interval. */
    const int64_t now = clock_steady_ms();
    const bool is_whole = now - gpus->read_ms + SECOND_MS >= sample->span;
    gpus->read_ms = now;
    poll_cards(gpus);
    for (size_t i = 0; i < gpus->count; i++) {
        fault = read_card(gpus, &gpus->cards[i], is_whole ? sample->span : ABSENT);
        /* The error with which the last card was lost must still get its line. */
        any_answers |= fault == NULL || gpus->cards[i].reading.faults > 0;
        if (gpus->cards[i].reading.is_stale)
            return error_set(error, "a GPU has been partitioned anew");
    }
    if (!any_answers)
        return error_set(error, "no GPU answers: %s", fault);
    sharing_read(&gpus->sharing, sample, is_whole ? sample->span : ABSENT);
    report(gpus, sample);
    return true;
}

static void show_gpus(const void *state)
{
    static const int fields[] = {
        GPU_MINOR,           GPU_MIG,          GPU_JOBS, GPU_JOB, GPU_JOB_HOW, GPU_MEM_USED_BYTES,
        GPU_MEM_TOTAL_BYTES, GPU_TEMPERATURE_C};
    const struct gpus *gpus = state;

    for (const struct card *card = gpus->cards; card < gpus->cards + gpus->count; card++) {
        source_show_text(card->identity.model, "gpu.%s.model", card->identity.uuid);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            source_show(record_get(&card->reading.line, fields[i]), "gpu.%s.%s",
                        card->identity.uuid, kind_gpu.fields[fields[i]].name);
        source_show(amount_times(counter_total(&card->millijoules), 1000), "gpu.%s.energy_uj",
                    card->identity.uuid);
        source_show(card->reading.has_activity, "gpu.%s.gpm", card->identity.uuid);
    }
}

static void close_gpus(void *state)
{
    struct gpus *gpus = state;

    if (gpus->vendor != NULL && gpus->vendor->close != NULL)
        gpus->vendor->close(gpus->vendor_state);
    free(gpus->cards);
    free(gpus->vendor_state);
    free(gpus->sharing.holders.list.items);
}

const struct source source_gpu = {
    .name = "gpu",
    .place = SOURCE_IN_CHILD,
    .provides = SOURCE_GPUS,
    .needs = SOURCE_JOBS,
    .state_size = sizeof(struct gpus),
    .read = read_gpus,
    .show = show_gpus,
    .close = close_gpus,
    .find_missing = gpu_vendor_find_missing,
    .poll_ms = poll_ms,
    .poll = poll_gpus,
    .start_ms = 2 * MINUTE_MS,
};
