#include "collector/sampler/sampler.h"

#include <assert.h>
#include <stdlib.h>

#include "collector/sampler/worker.h"
#include "lib/base/log.h"

#define LONGEST_DEADLINE_MS (5 * SECOND_MS)
#define LONGEST_PAUSE_MS (10 * MINUTE_MS)
#define CHECK_AGAIN_MS (30 * SECOND_MS)

struct slot {
    struct sampler *sampler;
    const struct source *source;
    enum source_mode mode;
    void *state;           /* if it is read in the loop */
    struct worker *worker; /* if it is read by a child */
    bool failing;
    int64_t retry_ms; /* by the steady clock */
    int64_t pause_ms; /* after its next failure */
    bool is_present;
    int64_t check_ms; /* when to look again for a source that is not */
    struct loop_timer polling;
};

struct sampler {
    struct loop *loop;
    struct sampler_client client;
    struct reader reader;
    struct sample sample;
    struct slot *slots;
    size_t slot_count;
    int64_t deadline_ms;
    bool is_sampling;
    bool has_hardware; /* the last sample read a source that most nodes lack */
    int awaited;
    int64_t children_cpu_us;
};

static bool check_presence(struct slot *slot)
{
    const struct source *source = slot->source;

    slot->is_present =
        source->find_missing == NULL || source->find_missing(&slot->sampler->reader) == NULL;
    slot->check_ms = clock_steady_ms() + CHECK_AGAIN_MS;
    if (!slot->is_present) {
        slot->failing = false;
        if (slot->worker != NULL)
            worker_rest(slot->worker);
    }
    return slot->is_present;
}

static void leave_gap(const struct slot *slot)
{
    for (size_t i = 0; i < slot->source->summed_count; i++)
        sample_add(&slot->sampler->sample, slot->source->summed[i], ABSENT);
}

static void plan_polling(struct slot *slot)
{
    if (slot->source->poll != NULL)
        loop_start_timer(slot->sampler->loop, &slot->polling, slot->source->poll_ms(slot->state));
}

static void on_polling(void *context)
{
    struct slot *slot = context;

    slot->source->poll(slot->state, &slot->sampler->reader);
    plan_polling(slot);
}

static void note_result(struct slot *slot, const struct error *failure)
{
    if (failure == NULL) {
        if (slot->failing)
            log_say("source %s is back", slot->source->name);
        slot->sampler->has_hardware |= slot->source->find_missing != NULL;
        slot->failing = false;
        return;
    }
    leave_gap(slot);
    if (!check_presence(slot))
        return;
    if (!slot->failing)
        log_say("going on without source %s: %s", slot->source->name, failure->message);
    slot->failing = true;

    /* The pause is reset only after an hour without failure, so a flapping source backs off too. */
    const int64_t now = clock_steady_ms();
    if (now - slot->retry_ms > HOUR_MS + LONGEST_PAUSE_MS)
        slot->pause_ms = 0;
    slot->retry_ms = now + slot->pause_ms;
    slot->pause_ms = number_min(number_max(2 * slot->pause_ms, SECOND_MS), LONGEST_PAUSE_MS);
    if (slot->worker != NULL && slot->pause_ms == LONGEST_PAUSE_MS)
        worker_rest(slot->worker);
}

static void count_answer(struct sampler *sampler)
{
    struct record *node = &sampler->sample.node;

    if (--sampler->awaited > 0)
        return;
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->mode == SOURCE_MODE_LOOP && slot->source->finish != NULL)
            slot->source->finish(slot->state, &sampler->sample);
    }
    sampler->is_sampling = false;
    record_set(node, NODE_COLLECTOR_CPU_US,
               amount_add(record_get(node, NODE_COLLECTOR_CPU_US), sampler->children_cpu_us));
    sampler->client.done(sampler->client.context, &sampler->sample);
}

static void on_answer(void *context, const struct error *failure, int64_t cpu_us)
{
    struct slot *slot = context;

    note_result(slot, failure);
    slot->sampler->children_cpu_us = amount_add(slot->sampler->children_cpu_us, cpu_us);
    count_answer(slot->sampler);
}

static void read_slot(struct sampler *sampler, struct slot *slot)
{
    struct error error;

    if (slot->mode == SOURCE_MODE_DISABLED ||
        (!slot->is_present && (clock_steady_ms() < slot->check_ms || !check_presence(slot))))
        return;
    if (slot->failing && clock_steady_ms() < slot->retry_ms) {
        leave_gap(slot);
    } else if (slot->mode == SOURCE_MODE_CHILD) {
        if (worker_ask(slot->worker, sampler->deadline_ms, &error))
            sampler->awaited++;
        else
            note_result(slot, &error);
    } else if (slot->source->read(slot->state, &sampler->reader, &sampler->sample, &error)) {
        note_result(slot, NULL);
        plan_polling(slot);
    } else {
        loop_cancel_timer(sampler->loop, &slot->polling);
        source_reset(slot->source, slot->state);
        note_result(slot, &error);
    }
}

void sampler_take(struct sampler *sampler, int64_t at, int64_t span)
{
    assert(sampler->awaited == 0);
    sampler->awaited = 1;
    sampler->children_cpu_us = 0;
    sample_begin(&sampler->sample, at, span);
    sampler->is_sampling = true;
    sampler->has_hardware = false;
    for (size_t i = 0; i < sampler->slot_count; i++)
        read_slot(sampler, &sampler->slots[i]);
    count_answer(sampler);
}

bool sampler_ask_for_sample(struct sampler *sampler)
{
    return sampler->has_hardware && sampler_flush(sampler);
}

bool sampler_flush(struct sampler *sampler)
{
    if (sampler->is_sampling)
        return false;
    sampler->client.ask_for_sample(sampler->client.context);
    return true;
}

void sampler_announce_job(struct sampler *sampler, struct node_job *job, enum job_event event)
{

    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        if (slot->mode == SOURCE_MODE_LOOP && slot->source->follow_job != NULL)
            slot->source->follow_job(slot->state, job, event);
    }
}

static void set_mode(struct sampler *sampler, struct slot *slot, enum source_mode mode)
{
    if (slot->mode == SOURCE_MODE_LOOP) {
        loop_cancel_timer(sampler->loop, &slot->polling);
        slot->source->close(slot->state);
        free(slot->state);
    } else if (slot->mode == SOURCE_MODE_CHILD) {
        worker_close(slot->worker);
    }
    *slot = (struct slot){.sampler = sampler, .source = slot->source, .mode = mode};
    slot->polling = (struct loop_timer){.expired = on_polling, .context = slot};
    if (mode == SOURCE_MODE_LOOP)
        slot->state = memory_zeroed(1, slot->source->state_size);
    else if (mode == SOURCE_MODE_CHILD)
        slot->worker = worker_open(sampler->loop, slot->source, &sampler->reader, &sampler->sample,
                                   on_answer, slot);
}

void sampler_configure(struct sampler *sampler, const struct config *config)
{
    assert(sampler->awaited == 0);
    sampler->sample.config = config;
    sampler->sample.config_version++;
    sampler->deadline_ms = number_min(config->epoch_ms / 2, LONGEST_DEADLINE_MS);
    for (struct slot *slot = sampler->slots; slot < sampler->slots + sampler->slot_count; slot++) {
        const enum source_mode mode = source_mode_for(config, slot->source);

        if (mode != slot->mode)
            set_mode(sampler, slot, mode);
        slot->retry_ms = slot->pause_ms = slot->check_ms = 0;
    }
}

struct sampler *sampler_open(struct loop *loop, const struct source *const *list, const char *root,
                             struct sampler_client client)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);

    assert(source_check_needs(list, &(struct error){0}));
    sampler->loop = loop;
    sampler->client = client;
    sampler->reader.root = root;
    sampler->sample.loop = loop;
    sampler->sample.sampler = sampler;
    sampler->sample.put = client.put;
    sampler->sample.context = client.context;
    while (list[sampler->slot_count] != NULL)
        sampler->slot_count++;
    sampler->slots = memory_zeroed(sampler->slot_count, sizeof *sampler->slots);
    for (size_t i = 0; i < sampler->slot_count; i++)
        sampler->slots[i].source = list[i];
    return sampler;
}

struct sample *sampler_sample(struct sampler *sampler)
{
    return &sampler->sample;
}

void sampler_close(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->slot_count; i++)
        set_mode(sampler, &sampler->slots[i], SOURCE_MODE_DISABLED);
    sample_release(&sampler->sample);
    reader_release(&sampler->reader);
    free(sampler->slots);
    free(sampler);
}
