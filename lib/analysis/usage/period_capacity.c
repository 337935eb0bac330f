#include "lib/analysis/usage/period_capacity.h"

#include <stdlib.h>

#include "lib/store/read/ticks.h"

/* A listing holds for days, but jobs are not seen to run once the poller has fallen silent. */
static int64_t find_known_until(const struct analysis_scope *scope)
{
    if (scope->polled_until <= 0 || scope->polled_until >= scope->now)
        return scope->now;
    return number_max(scope->polled_until,
                      ticks_find_newest(scope->store, scope->cluster, scope->now).at);
}

static void add_names(text_list *names, const char *list)
{
    for (size_t length; *list != '\0'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        VECTOR_PUSH(names, memory_check(strndup(list, length)));
    }
}

struct period_capacity period_capacity_read(const struct analysis_scope *scope,
                                            struct time_range period)
{
    const int64_t until = number_min(period.to, find_known_until(scope));
    struct period_capacity capacity = {
        capacity_read(scope->store, scope->cluster, period.from, until), .known_until = until};
    const capacity_steps *steps = &capacity.nodes.whole;

    for (size_t i = 0; i < steps->count; i++) {
        const bool is_listed = steps->items[i].of[CAPACITY_CORES] > 0;
        const bool was_listed = i > 0 && steps->items[i - 1].of[CAPACITY_CORES] > 0;

        if (is_listed && !was_listed)
            VECTOR_PUSH(&capacity.listed, (struct time_range){steps->items[i].at, until});
        else if (was_listed && !is_listed)
            capacity.listed.items[capacity.listed.count - 1].to = steps->items[i].at;
    }
    for (size_t i = 0; i < capacity.nodes.sets.count; i++)
        add_names(&capacity.partitions, capacity.nodes.sets.items[i].partitions);
    return capacity;
}

void period_capacity_free(struct period_capacity *capacity)
{
    for (size_t i = 0; i < capacity->partitions.count; i++)
        free(capacity->partitions.items[i]);
    free((void *)capacity->partitions.items);
    free(capacity->listed.items);
    capacity_free(&capacity->nodes);
}

int64_t period_capacity_listed_ms(const struct period_capacity *capacity, struct time_range range)
{
    int64_t ms = 0;

    for (size_t i = 0; i < capacity->listed.count; i++)
        ms += number_max(number_min(range.to, capacity->listed.items[i].to) -
                             number_max(range.from, capacity->listed.items[i].from),
                         0);
    return ms;
}

static bool has_any(const char *list, const text_list *names)
{
    for (size_t length; *list != '\0'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        for (size_t i = 0; i < names->count; i++) {
            if (strlen(names->items[i]) == length && memcmp(names->items[i], list, length) == 0)
                return true;
        }
    }
    return names->count == 0;
}

void period_capacity_compare(const struct period_capacity *capacity, const text_list *partitions,
                             struct time_range range, const struct usage_sums *sums,
                             struct usage_figures *figures)
{
    const int64_t to = number_min(range.to, capacity->known_until);
    wide_int ms[CAPACITY_COLUMN_COUNT] = {0};

    for (size_t i = 0; i < capacity->nodes.sets.count && range.from < to; i++) {
        const struct node_set *set = &capacity->nodes.sets.items[i];

        if (!has_any(set->partitions, partitions))
            continue;

        const struct capacity_step first = capacity_at(&set->steps, range.from);
        const struct capacity_step last = capacity_at(&set->steps, to);
        for (int column = 0; column < CAPACITY_COLUMN_COUNT; column++)
            ms[column] += last.ms_before[column] - first.ms_before[column];
    }
    if (ms[CAPACITY_CORES] == 0)
        return;
    figures->capacity_core_hours = (double)ms[CAPACITY_CORES] / HOUR_MS;
    figures->capacity_gpu_hours = (double)ms[CAPACITY_GPUS] / HOUR_MS;
    figures->down_core_hours = (double)ms[CAPACITY_DOWN_CORES] / HOUR_MS;
    figures->down_gpu_hours = (double)ms[CAPACITY_DOWN_GPUS] / HOUR_MS;
    figures->allocated_pct = 100 * (double)sums->of[SUM_LISTED_CORES] / (double)ms[CAPACITY_CORES];
    if (ms[CAPACITY_GPUS] > 0)
        figures->gpu_allocated_pct =
            100 * (double)sums->of[SUM_LISTED_GPUS] / (double)ms[CAPACITY_GPUS];
    figures->capacity_coverage_pct =
        100 * (double)period_capacity_listed_ms(capacity, range) / (double)(range.to - range.from);
}
