#include "lib/analysis/job_steps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/job_stats.h"
#include "lib/record/rollup.h"

struct search {
    const struct incarnation *incarnation;
    struct job_steps *steps;
};

static bool add_part(void *context, int64_t host, const struct record *step)
{
    struct search *search = context;
    const struct incarnation *incarnation = search->incarnation;
    const int64_t began = record_get(step, JOB_STEP_BEGAN);

    (void)host;
    if (record_get(step, JOB_STEP_JOB) != incarnation_get(incarnation, JOB_JOB) ||
        record_get(step, JOB_STEP_INCARNATION) != incarnation_get(incarnation, JOB_INCARNATION))
        return true;

    struct record *placed = record_copy(step);
    placed->at = incarnation_place(incarnation, step->at);
    if (began != ABSENT)
        record_set(placed, JOB_STEP_BEGAN, incarnation_place(incarnation, began));

    const struct step_part part = {placed, incarnation->name, search->steps->parts.count};
    VECTOR_PUSH(&search->steps->parts, part);
    return true;
}

static const char *name_of(const struct step_part *part)
{
    return record_get_text(part->step, JOB_STEP_STEP);
}

/* Named steps, then numbered ones. */
static int compare_parts(const void *left, const void *right)
{
    const struct step_part *a = left;
    const struct step_part *b = right;
    int order = (*name_of(a) <= '9') - (*name_of(b) <= '9');

    order = order != 0 ? order : strverscmp(name_of(a), name_of(b));
    order = order != 0 ? order : strcmp(a->host, b->host);
    return order != 0 ? order : number_compare(a->step->at, b->step->at);
}

static int compare_positions(const void *left, const void *right)
{
    return number_compare((int64_t)((const struct step_part *)left)->position,
                          (int64_t)((const struct step_part *)right)->position);
}

static int64_t roll(const struct step_part *first, const struct step_part *end, int field,
                    enum rollup rule)
{
    struct rollup_value rollup = {0};

    for (const struct step_part *part = first; part < end; part++)
        rollup_add(&rollup, rule, record_get(part->step, field), 1);
    return rollup_result(&rollup, rule);
}

static int64_t sum_all(const struct step_part *first, const struct step_part *end, int field)
{
    for (const struct step_part *part = first; part < end; part++) {
        if (!record_has(part->step, field))
            return ABSENT;
    }
    return roll(first, end, field, ROLLUP_SUM);
}

static struct step_total sum_parts(const struct step_part *first, const struct step_part *end)
{
    struct step_total total = {
        .name = name_of(first),
        .nodes = end - first,
        .tasks = sum_all(first, end, JOB_STEP_TASKS),
        .cpus = sum_all(first, end, JOB_STEP_CPUS),
        .cpus_per_task = roll(first, end, JOB_STEP_CPUS_PER_TASK, ROLLUP_GREATEST),
        .all_nodes = roll(first, end, JOB_STEP_NODES, ROLLUP_GREATEST),
        .began = roll(first, end, JOB_STEP_BEGAN, ROLLUP_LEAST),
        .cpu_us = job_stats_cpu_us(roll(first, end, JOB_STEP_CPU_USER_US, ROLLUP_SUM),
                                   roll(first, end, JOB_STEP_CPU_SYSTEM_US, ROLLUP_SUM)),
        .peak_charged_bytes = roll(first, end, JOB_STEP_PEAK_CHARGED_BYTES, ROLLUP_SUM),
        .failed = roll(first, end, JOB_STEP_FAILED, ROLLUP_GREATEST),
    };
    int64_t ended = 0;
    bool is_timed = total.began != ABSENT;

    for (const struct step_part *part = first; part < end; part++) {
        ended = number_max(ended, part->step->at);
        is_timed &= part->step->at != ABSENT;
        if (total.label == NULL)
            total.label = record_get_text(part->step, JOB_STEP_NAME);
        if (total.command == NULL)
            total.command = record_get_text(part->step, JOB_STEP_COMMAND);
    }
    total.elapsed_ms = is_timed ? number_max(ended - total.began, 0) : ABSENT;
    return total;
}

static bool is_better(const struct record *step, const struct record *other)
{
    const int order =
        number_compare(record_get(step, JOB_STEP_EXACT), record_get(other, JOB_STEP_EXACT));

    return order != 0 ? order > 0 : step->at > other->at;
}

/* Two collectors on a node each write the step, at slightly different times. */
static void drop_repeats(struct job_steps *sorted)
{
    struct step_part *parts = sorted->parts.items;
    size_t kept = 0;

    for (size_t i = 0; i < sorted->parts.count; i++) {
        struct step_part *earlier = kept > 0 ? &parts[kept - 1] : NULL;

        if (earlier == NULL || strcmp(earlier->host, parts[i].host) != 0 ||
            strcmp(name_of(earlier), name_of(&parts[i])) != 0 ||
            record_get(parts[i].step, JOB_STEP_BEGAN) > earlier->step->at) {
            parts[kept++] = parts[i];
        } else if (is_better(earlier->step, parts[i].step)) {
            free(parts[i].step);
        } else {
            free(earlier->step);
            *earlier = parts[i];
        }
    }
    sorted->parts.count = kept;
}

struct job_steps job_steps_read(struct store *store, const incarnations *own)
{
    struct job_steps steps = {0};

    for (size_t i = 0; i < own->count; i++) {
        const struct job_summary *summary = &own->items[i].summary;
        const int64_t began = record_get(summary->values, JOB_BEGAN);

        jobs_visit_steps(store, summary, number_min(began, summary->first_at - HOUR_MS),
                         number_max(began, summary->values->at) + HOUR_MS, add_part,
                         &(struct search){&own->items[i], &steps});
    }
    VECTOR_SORT(&steps.parts, compare_parts);
    drop_repeats(&steps);

    const struct step_part *parts = steps.parts.items;
    for (size_t first = 0, end = 0; first < steps.parts.count; first = end) {
        while (end < steps.parts.count && strcmp(name_of(&parts[end]), name_of(&parts[first])) == 0)
            end++;
        VECTOR_PUSH(&steps.totals, sum_parts(parts + first, parts + end));
    }
    VECTOR_SORT(&steps.parts, compare_positions);
    return steps;
}

static double real_or_nan(int64_t number)
{
    return number != ABSENT ? (double)number : NAN;
}

/* Adds the step at `first`, with its components such as 0+1, and returns the step after it. */
static const struct step_total *add_launched(struct step_extent *extent,
                                             const struct step_total *first,
                                             const struct step_total *end)
{
    const int64_t number = strtoll(first->name, NULL, 10);
    double tasks = 0;
    double cpus = 0;
    double nodes = 0;

    extent->is_complete &= (double)number == extent->count++;
    for (int64_t component = 0; first < end && strtoll(first->name, NULL, 10) == number; first++) {
        const char *plus = strchr(first->name, '+');

        extent->is_complete &= first->all_nodes != ABSENT && first->nodes >= first->all_nodes &&
                               first->tasks != ABSENT &&
                               (plus == NULL || strtoll(plus, NULL, 10) == component++);
        tasks += real_or_nan(first->tasks);
        cpus += real_or_nan(first->cpus);
        nodes += (double)number_max(first->nodes, first->all_nodes);
        extent->cpus_per_task = fmax(extent->cpus_per_task, real_or_nan(first->cpus_per_task));
    }
    extent->tasks = fmax(extent->tasks, tasks);
    extent->cpus = fmax(extent->cpus, cpus);
    extent->nodes = fmax(extent->nodes, nodes);
    return first;
}

/* Steps are numbered from 0, so only the last ones can be missed without a trace. */
struct step_extent job_steps_extent(const struct job_steps *steps, bool is_watched,
                                    struct step_extent accounted)
{
    struct step_extent seen = {is_watched, 0, NAN, NAN, NAN, NAN};
    bool has_plugin = false;

    for (size_t i = 0; i < steps->totals.count; i++)
        has_plugin |= steps->totals.items[i].all_nodes != ABSENT;
    if (steps->totals.count == 0)
        return accounted;

    const struct step_total *end = VECTOR_END(&steps->totals);
    for (const struct step_total *step = steps->totals.items; step < end;)
        step = isdigit((unsigned char)*step->name) ? add_launched(&seen, step, end) : step + 1;
    seen.is_complete &= has_plugin && !(accounted.count > seen.count);
    if (seen.is_complete)
        return seen.count > 0 ? seen : (struct step_extent){.is_complete = true};
    return (struct step_extent){
        .is_complete = accounted.is_complete && accounted.count >= seen.count,
        .count = fmax(accounted.count, seen.count),
        .tasks = fmax(accounted.tasks, seen.tasks),
        .cpus = fmax(accounted.cpus, seen.cpus),
        .nodes = fmax(accounted.nodes, seen.nodes),
        .cpus_per_task = accounted.cpus_per_task,
    };
}

void job_steps_free(struct job_steps *steps)
{
    for (size_t i = 0; i < steps->parts.count; i++)
        free(steps->parts.items[i].step);
    free(steps->parts.items);
    free(steps->totals.items);
}
