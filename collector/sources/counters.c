/* Hardware counters and the kernel's software events. The work is done in collector/perf/. */
#include <inttypes.h>
#include <stdio.h>

#include "collector/perf/counting.h"
#include "collector/perf/pmu.h"
#include "collector/sampler/source.h"

static bool read_counters(void *state, struct reader *reader, struct sample *sample,
                          struct error *error)
{
    const struct counting *counting = state;

    if (sample->topology.cpus.count == 0)
        return error_set(error, "it needs the source topology");
    if (counting->node.plan == NULL && !reader_exists(reader, PMU_FOLDER))
        return error_set(error, "%s" PMU_FOLDER " is missing, so there are no perf events",
                         reader->root);
    counting_sample(state, reader, sample);
    return true;
}

static void follow_job(void *state, struct node_job *job, enum job_event event)
{
    counting_follow_job(state, job, event);
}

static void show_event(const struct plan *plan, const struct event *event)
{
    const struct event_code *first = NULL;
    size_t units = 0;
    char text[256];

    for (size_t i = 0; i < plan->codes.count; i++) {
        const struct event_code *code = &plan->codes.items[i];

        if (code->event == event && units++ == 0)
            first = code;
    }
    if (first == NULL)
        return;
    snprintf(text, sizeof text, "%s type %" PRIu64 " config 0x%" PRIx64 " weight %g units %zu",
             event->name, first->encoding.type, first->encoding.config[0], first->weight, units);
    source_show_text(text, "counters.%s.%d", role_names[event->role], event->line);
}

static void show_role(const struct plan *plan, int role)
{
    struct error verdict = {.message = "counted"};

    if (plan->faults[role] != NULL)
        error_set(&verdict, "missing: %s", plan->faults[role]);
    else if ((plan->known & BIT(role)) == 0)
        error_set(&verdict, "missing: the set %s has no such event", plan->set.name);
    source_show_text(verdict.message, "counters.%s", role_names[role]);
    for (size_t i = 0; i < plan->set.count; i++) {
        if ((int)plan->set.events[i].role == role)
            show_event(plan, &plan->set.events[i]);
    }
}

static void show_counters(const void *state)
{
    const struct counting *counting = state;
    const struct plan *plan = counting->node.plan;
    const struct sample *sample = counting->node.sample;

    source_show_text(plan->set.name, "counters.set");
    if (plan->set_fault != NULL)
        source_show_text(plan->set_fault, "counters.set_fault");
    for (int role = 0; role < ROLES; role++)
        show_role(plan, role);
    source_show(amount_times(record_get(&sample->node, NODE_PEAK_GFLOPS), 100000000),
                "counters.peak_flops_per_s");
    source_show(amount_times(record_get(&sample->node, NODE_PEAK_MEM_GB_PER_S), 100000000),
                "counters.peak_bytes_per_s");
    for (size_t i = 0; i < sample->jobs.count; i++) {
        for (size_t j = 0; j < counting->jobs.count; j++) {
            const struct job_counters *job = counting->jobs.items[j];

            if (job->incarnation == sample->jobs.items[i]->incarnation)
                source_show_text(job->own.list.count > 0 ? "cgroup" : "cpus",
                                 "counters.job%" PRId64 ".by", sample->jobs.items[i]->id);
        }
    }
}

static void close_counters(void *state)
{
    counting_release(state);
}

const struct source source_counters = {
    .name = "counters",
    .place = SOURCE_IN_LOOP,
    .provides = SOURCE_COUNTERS,
    .needs = SOURCE_TOPOLOGY | SOURCE_CPU_TIMES | SOURCE_JOBS,
    .state_size = sizeof(struct counting),
    .read = read_counters,
    .show = show_counters,
    .close = close_counters,
    .follow_job = follow_job,
};
