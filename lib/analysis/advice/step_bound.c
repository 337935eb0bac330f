/* Finds what a run's steps add to its bounds: those that ran side by side, or on a part of a node.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/advice/job_needs.h"
#include "lib/analysis/job_steps.h"
#include "lib/analysis/memory_need.h"
#include "lib/analysis/rule.h"

/* A step that has less CPU time than this share of the run may become slower. */
#define SLIGHT 0.02

/* srun returns before a step's daemons have ended, so the next step can seem to overlap it. */
#define OVERLAP_MS SECOND_MS

struct event {
    int64_t at;
    int64_t size; /* negative where a step ends */
};

static bool is_launched(const char *step)
{
    return *step >= '0' && *step <= '9';
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;

    return a->at != b->at ? number_compare(a->at, b->at) : number_compare(a->size, b->size);
}

/* Their tasks, or the CPUs that they asked for those. */
static double count_at_once(const struct job_steps *steps, bool counts_cpus)
{
    VECTOR(struct event) events = {0};
    double sum = 0;
    double most = 0;

    for (size_t i = 0; i < steps->totals.count; i++) {
        const struct step_total *step = &steps->totals.items[i];

        if (!is_launched(step->name) || step->tasks == ABSENT || step->began == ABSENT ||
            step->elapsed_ms <= OVERLAP_MS)
            continue;

        const int64_t size = number_divide(
            (wide_int)step->tasks * (counts_cpus ? number_max(step->cpus_per_task, 1) : 1), 1);
        VECTOR_PUSH(&events, (struct event){step->began, size});
        VECTOR_PUSH(&events, (struct event){step->began + step->elapsed_ms - OVERLAP_MS, -size});
    }
    VECTOR_SORT(&events, compare_events);
    for (size_t i = 0; i < events.count; i++)
        most = fmax(most, sum += (double)events.items[i].size);
    free(events.items);
    return most;
}

static void add_step_sizes(struct bounds *bounds, const struct job_steps *steps)
{
    for (size_t i = 0; i < steps->parts.count; i++) {
        const struct record *part = steps->parts.items[i].step;
        const double tasks = (double)record_get(part, JOB_STEP_TASKS);
        const double each = fmax((double)record_get(part, JOB_STEP_CPUS_PER_TASK), 1);

        bounds->step_node_tasks = fmax(bounds->step_node_tasks, tasks);
        if (is_launched(record_get_text(part, JOB_STEP_STEP)))
            bounds->step_node_cpus = fmax(bounds->step_node_cpus, tasks * each);
    }
    bounds->tasks = fmax(bounds->tasks, count_at_once(steps, false));
    bounds->step_cpus = fmax(bounds->step_cpus, count_at_once(steps, true));
}

/* Slurm limits a step to the memory of its own CPUs or GPUs. */
static void add_partial_steps(struct bounds *bounds, const struct job_steps *steps,
                              const struct job_stats *stats, const struct thresholds *thresholds)
{
    const struct node_stats *node = stats->nodes.items;

    for (size_t i = 0; i < steps->parts.count; i++) {
        const struct record *part = steps->parts.items[i].step;
        const double cpus = (double)record_get(part, JOB_STEP_CPUS);

        if (strcmp(node->name, steps->parts.items[i].host) != 0) {
            FOR_EACH_NODE (each, stats)
                node = strcmp(each->name, steps->parts.items[i].host) == 0 ? each : node;
        }
        if (!is_launched(record_get_text(part, JOB_STEP_STEP)) ||
            (cpus > 0 ? cpus >= node->cpus : stats->request.steps.count == 1))
            continue;

        const double peak = (double)record_get(part, JOB_STEP_PEAK_CHARGED_BYTES);
        const double bytes = rule_add_headroom(
            thresholds, fmin(peak > 0 ? peak : INFINITY,
                             memory_need_of_node(stats, thresholds, node).measured_high));
        bounds->step_bytes = fmax(bounds->step_bytes, bytes);
        bounds->step_cpu_bytes = fmax(bounds->step_cpu_bytes, bytes / fmax(cpus, 1));
    }
}

struct step_work step_bound_add(struct bounds *bounds, const struct analysis_scope *scope,
                                const struct job_analysis *run)
{
    const struct job_stats *stats = &run->stats;
    struct step_work work = {.is_in_script = true, .narrowest = INFINITY};

    if (!(stats->request.steps.count > 0) || stats->origin != KNOWN_FROM_NODES)
        return work;

    struct job_steps steps = job_steps_read(scope->store, &run->match.own);
    for (size_t i = 0; i < steps.totals.count; i++) {
        const struct step_total *step = &steps.totals.items[i];
        const bool works =
            step->cpu_us == ABSENT || (double)step->cpu_us > SLIGHT * 1e6 * stats->seconds;

        if (strcmp(step->name, "batch") == 0)
            work.is_in_script = works;
        else if (works && is_launched(step->name))
            work.narrowest =
                fmin(work.narrowest, fmax(floor((double)step->tasks / (double)step->nodes), 1));
    }
    add_step_sizes(bounds, &steps);
    add_partial_steps(bounds, &steps, stats, scope->thresholds);
    job_steps_free(&steps);
    return work;
}
