/*
 * Each job's share of what is counted only for the whole node or card: traffic, energy and GPUs.
 *
 * A count cannot be split within an interval. So when a job that has the node or a card to itself
 * begins or ends, an extra sample is taken, and the job's last line waits for it.
 */
#include <stdlib.h>
#include <string.h>

#include "collector/gpu/job_gpus.h"
#include "collector/perf/event_set.h"
#include "collector/sampler/sampler.h"

#define WHOLE 10000

/* A stream of short jobs must not multiply the node's lines. */
#define EXTRA_BURST 8
#define EXTRA_PAUSE_MS (5 * MINUTE_MS)

struct last_line {
    struct record *line;
    bool is_alone;
};

struct holding {
    int64_t job;
    int64_t how;
};

struct shares {
    struct sample *sample;
    bool is_apu; /* the sensors of its GPUs cover the processors too */
    VECTOR(struct last_line) waiting;
    int64_t ended;          /* jobs, in this interval */
    int64_t ended_sockets;  /* of those jobs */
    int64_t limit_until_ms; /* the rate limit: each extra sample moves it on by a pause */

    /* As of the last sample. */
    struct holding holdings[GPU_MINORS];
    bool has_gpus;
    bool ever_had_gpus;
    int64_t power;
    int64_t power_scope;
    int64_t weight; /* the node's CPUs, each counted once for being there and once for its use */
};

static void copy_traffic(struct record *line, const struct record *node, bool is_alone)
{
    static const int fields[][2] = {
        {JOB_FABRIC_ERRORS, NODE_FABRIC_ERRORS},
        {JOB_ETH_BYTES, NODE_ETH_BYTES},
        {JOB_FS_READ_BYTES, NODE_FS_READ_BYTES},
        {JOB_FS_WRITE_BYTES, NODE_FS_WRITE_BYTES},
        {JOB_FS_OPS, NODE_FS_OPS},
    };
    const int64_t fabric =
        amount_add(record_get(node, NODE_FABRIC_RX_BYTES), record_get(node, NODE_FABRIC_TX_BYTES));
    bool any = fabric != ABSENT;

    record_set(line, JOB_FABRIC_BYTES, fabric);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        record_set(line, fields[i][0], record_get(node, fields[i][1]));
        any |= record_get(node, fields[i][1]) != ABSENT;
    }
    if (any)
        record_set(line, JOB_TRAFFIC_HOW, is_alone ? JOB_MEASURED : JOB_SHARED);
}

static void set_energy(const struct shares *shares, struct record *line, int64_t decijoules,
                       int how)
{
    if (decijoules == ABSENT)
        return;
    record_set(line, JOB_ENERGY_J, decijoules);
    record_set(line, JOB_ENERGY_HOW, how);
    record_set(line, JOB_ENERGY_SCOPE, shares->power_scope);
}

static int64_t node_energy(const struct shares *shares, int64_t span)
{
    return number_divide(amount_times(shares->power, span), SECOND_MS);
}

/* An idle CPU draws power too, so holding one counts as much as using it. */
static void estimate_energy(const struct shares *shares, struct record *line)
{
    const int64_t used_us =
        amount_add(record_get(line, JOB_CPU_USER_US), record_get(line, JOB_CPU_SYSTEM_US));
    const int64_t held_us = amount_times(record_get(line, JOB_CPUS), line->span * 1000);
    const int64_t weight_us = amount_add(used_us, held_us != ABSENT ? held_us : used_us);

    if (weight_us == ABSENT || shares->power == ABSENT)
        return;

    const int64_t part = number_divide((wide_int)shares->power * weight_us * WHOLE,
                                       (wide_int)shares->weight * 1000000);
    set_energy(shares, line, number_min(part, node_energy(shares, line->span)), JOB_ESTIMATED);
}

static const struct holding *holding_of(const struct shares *shares, const struct record *card)
{
    return &shares->holdings[number_max(record_get(card, GPU_MINOR), 0)];
}

static int64_t count_cards(const struct shares *shares, struct record *line)
{
    int64_t count = 0;

    for (size_t i = 0; i < GPU_MINORS && shares->has_gpus; i++) {
        if (shares->holdings[i].job != record_get(line, JOB_JOB))
            continue;
        record_set(line, JOB_GPUS, ++count);
        record_set(line, JOB_GPUS_HOW, shares->holdings[i].how);
    }
    return count;
}

/* Cards that have one sensor give their energy only to a job that holds them all. */
static int64_t sum_energy(const struct shares *shares, const struct record *line)
{
    const int64_t job = record_get(line, JOB_JOB);
    int64_t energy = 0;

    for (size_t i = 0; i < shares->sample->gpus.count; i++) {
        const struct record *card = &shares->sample->gpus.items[i];
        const int64_t sensor = record_get(card, GPU_POWER_MINOR);
        const bool is_held = holding_of(shares, card)->job == job;

        if (sensor != ABSENT && is_held != (shares->holdings[sensor].job == job))
            return ABSENT;
        if (is_held && gpu_has_own_sensor(card))
            energy = amount_add(energy, record_get(card, GPU_ENERGY_J));
    }
    return energy;
}

static void set_gpus(const struct shares *shares, struct record *line, bool is_whole)
{
    const int64_t count = count_cards(shares, line);

    if (count == 0 || !is_whole)
        return;

    struct card_list held = {0};
    for (size_t i = 0; i < shares->sample->gpus.count; i++) {
        const struct record *card = &shares->sample->gpus.items[i];

        if (holding_of(shares, card)->job == record_get(line, JOB_JOB))
            held.items[held.count++] = card;
    }
    if ((int64_t)held.count != count)
        return;
    job_gpus_set_use(line, &held);
    job_gpus_set_health(line, &held);
    record_set(line, JOB_GPU_XIDS, job_gpus_sum(&held, GPU_XIDS));
    record_set(line, JOB_NODE_GPUS, (int64_t)shares->sample->gpus.count);
    record_set(line, JOB_GPU_ENERGY_J, sum_energy(shares, line));
    /* By the end of a job's last interval, the memory may be the next job's. */
    if (record_get(line, JOB_CLOSED) != JOB_GOES_ON)
        record_set(line, JOB_GPU_MEM_BYTES, ABSENT);
}

/* A job that is not confined can run on any. */
static int64_t find_sockets(const struct sample *sample, const struct node_job *job)
{
    const int64_t *ids = sample->topology.package_ids.items;
    int64_t sockets = 0;

    for (size_t i = 0; job->cpus.count == 0 && i < sample->topology.package_ids.count; i++)
        sockets |= job_socket_bit(ids[i]);
    for (size_t i = 0; i < job->cpus.count; i++) {
        const int socket = sample_socket_of(sample, job->cpus.items[i]);

        sockets |= socket != NOT_KNOWN ? job_socket_bit(ids[socket]) : 0;
    }
    return sockets;
}

static void set_sockets(struct record *line, int64_t own, int64_t others)
{
    if (own == 0)
        return;
    record_set(line, JOB_SOCKETS, own);
    record_set(line, JOB_SOCKETS_SHARED, own & others);
}

static void set_sockets_of_running(const struct shares *shares)
{
    const struct sample *sample = shares->sample;
    int64_t held = shares->ended_sockets;
    int64_t shared = 0;

    for (size_t i = 0; i < sample->jobs.count; i++) {
        const int64_t own = find_sockets(sample, sample->jobs.items[i]);

        shared |= held & own;
        held |= own;
    }
    for (size_t i = 0; i < sample->jobs.count; i++) {
        struct node_job *job = sample->jobs.items[i];

        if (job->line_is_due)
            set_sockets(&job->line, find_sockets(sample, job), shared);
    }
}

static void set_sockets_of_ended(struct shares *shares, struct node_job *job)
{
    const int64_t own = find_sockets(shares->sample, job);
    int64_t others = shares->ended_sockets;

    for (size_t i = 0; i < shares->sample->jobs.count; i++) {
        if (shares->sample->jobs.items[i] != job)
            others |= find_sockets(shares->sample, shares->sample->jobs.items[i]);
    }
    set_sockets(&job->line, own, others);
    shares->ended_sockets |= own;
}

static void fill(const struct shares *shares, struct record *line, bool is_alone)
{
    const struct sample *sample = shares->sample;
    const bool is_whole = sample->span != ABSENT && llabs(sample->span - line->span) <= JOB_EDGE_MS;
    const int64_t others_ended = shares->ended - (record_get(line, JOB_CLOSED) != JOB_GOES_ON);

    set_gpus(shares, line, is_whole);
    if (!is_alone) {
        estimate_energy(shares, line);
        if (is_whole)
            copy_traffic(line, &sample->node, false);
    } else if (is_whole && others_ended == 0) {
        set_energy(shares, line, node_energy(shares, sample->span), JOB_MEASURED);
        copy_traffic(line, &sample->node, true);
    }
}

static void put_waiting(struct shares *shares)
{
    for (size_t i = 0; i < shares->waiting.count; i++) {
        shares->sample->put(shares->sample->context, shares->waiting.items[i].line);
        free(shares->waiting.items[i].line);
    }
    shares->waiting.count = 0;
}

static void note_holdings(struct shares *shares, const struct sample *sample)
{
    shares->has_gpus = sample->gpus.count > 0;
    for (size_t i = 0; i < GPU_MINORS && shares->has_gpus; i++)
        shares->holdings[i].job = ABSENT;
    for (size_t i = 0; i < sample->gpus.count; i++) {
        const struct record *card = &sample->gpus.items[i];

        if (record_get(card, GPU_MINOR) != ABSENT)
            shares->holdings[record_get(card, GPU_MINOR)] =
                (struct holding){record_get(card, GPU_JOB), record_get(card, GPU_JOB_HOW)};
    }
}

/* A job's GPUs have their own energy, so theirs is taken out of a meter that covers them. */
static void note_power(struct shares *shares, const struct sample *sample)
{
    shares->ever_had_gpus |= sample->gpus.count > 0;

    const struct record *node = &sample->node;
    const int64_t scope = record_get(node, NODE_METER_SCOPE);
    const bool covers_gpus = scope > ENERGY_OF_PACKAGES && shares->ever_had_gpus;
    const int64_t metered = amount_less(record_get(node, NODE_METER_POWER_W),
                                        covers_gpus ? record_get(node, NODE_GPU_POWER_W) : 0);
    const int64_t packages =
        shares->is_apu && shares->ever_had_gpus ? ABSENT : record_get(node, NODE_POWER_W);
    const bool is_believable = metered > 0 && metered >= packages;

    shares->power = is_believable ? metered : packages;
    shares->power_scope = is_believable ? scope : ENERGY_OF_PACKAGES;
}

static void finish(void *state, struct sample *sample)
{
    struct shares *shares = state;

    note_power(shares, sample);
    shares->weight = amount_times(amount_add(WHOLE, record_get(&sample->node, NODE_CPU_BUSY_PCT)),
                                  number_max(record_get(&sample->node, NODE_CPUS), 0));
    /* Jobs that have ended come first, since they need the holdings of the last sample. */
    for (size_t i = 0; i < shares->waiting.count; i++)
        fill(shares, shares->waiting.items[i].line, shares->waiting.items[i].is_alone);
    put_waiting(shares);
    note_holdings(shares, sample);
    set_sockets_of_running(shares);
    for (size_t i = 0; i < sample->jobs.count; i++) {
        if (sample->jobs.items[i]->line_is_due)
            fill(shares, &sample->jobs.items[i]->line, sample->jobs.items[i]->is_alone);
    }
    shares->ended = shares->ended_sockets = 0;
}

static bool ask_for_sample(struct shares *shares)
{
    const int64_t now = clock_steady_ms();
    const int64_t until_ms = number_max(shares->limit_until_ms, now) + EXTRA_PAUSE_MS;

    if (until_ms - now > EXTRA_BURST * EXTRA_PAUSE_MS ||
        !sampler_ask_for_sample(shares->sample->sampler))
        return false;
    shares->limit_until_ms = until_ms;
    return true;
}

static void end_job(struct shares *shares, struct node_job *job)
{
    const bool holds_cards = count_cards(shares, &job->line) > 0;

    /* A job that a sample finds gone has ended in that sample's interval. */
    shares->ended++;
    set_sockets_of_ended(shares, job);
    if ((job->is_alone || holds_cards) && ask_for_sample(shares)) {
        VECTOR_PUSH(&shares->waiting, (struct last_line){record_copy(&job->line), job->is_alone});
        job->line_is_due = false;
    } else if (!job->is_alone) {
        estimate_energy(shares, &job->line);
    }
}

/* A line that waits is copied, so it must already have the counters' fields. */
static void follow_job(void *state, struct node_job *job, enum job_event event)
{
    struct shares *shares = state;

    if (shares->sample == NULL)
        return;
    if (event == JOB_ENDS && job->line_is_due)
        end_job(shares, job);
    else if (event == JOB_BEGINS && (shares->sample->jobs.count == 0 || shares->has_gpus))
        ask_for_sample(shares);
}

static bool read_shares(void *state, struct reader *reader, struct sample *sample,
                        struct error *error)
{
    struct shares *shares = state;

    (void)error;
    if (shares->sample == NULL) {
        struct cpu_identity cpu;

        cpu_identify(&cpu, reader);
        shares->is_apu = strstr(cpu.name, "MI300A") != NULL;
    }
    shares->sample = sample;
    return true;
}

static void close_shares(void *state)
{
    struct shares *shares = state;

    put_waiting(shares);
    free(shares->waiting.items);
}

const struct source source_shares = {
    .name = "shares",
    .place = SOURCE_IN_LOOP,
    .needs = SOURCE_JOBS | SOURCE_COUNTERS | SOURCE_GPUS,
    .state_size = sizeof(struct shares),
    .read = read_shares,
    .close = close_shares,
    .finish = finish,
    .follow_job = follow_job,
};
