#include "query/api/resources.h"

#include <stdlib.h>

#include "lib/store/read/resources.h"
#include "lib/store/read/usage.h"

const char *const resource_keys[RESOURCE_KEY_COUNT] = {
    "total_cores", "allocated_cores", "used_cores", "down_cores",
    "total_gpus",  "allocated_gpus",  "used_gpus",  "down_gpus",
};

static void add_capacity(struct store *store, int64_t cluster, const int64_t *times, size_t count,
                         struct capacity_step *sums)
{
    int64_t first = NEVER;
    int64_t last = 0;

    for (size_t i = 0; i < count; i++) {
        first = times[i] != ABSENT ? number_min(first, times[i]) : first;
        last = number_max(last, times[i]);
    }

    struct capacity capacity = capacity_read(store, cluster, number_min(first, last), last);
    for (size_t i = 0; i < count; i++) {
        const struct capacity_step step = capacity_at(&capacity.whole, number_max(times[i], -1));

        for (int column = 0; column < CAPACITY_COLUMN_COUNT; column++)
            sums[i].of[column] += step.of[column];
    }
    capacity_free(&capacity);
}

static json_object *describe_load(int64_t busy)
{
    return busy != ABSENT ? reply_decimal(number_divide(busy, LOAD_UNIT / 10), 1) : NULL;
}

void resources_put_columns(struct store *store, const grid_clusters *clusters, const int64_t *times,
                           const struct grid_counts *counts, size_t count, json_object *reply)
{
    struct capacity_step *capacity = memory_zeroed(count, sizeof *capacity);
    struct load *loads = memory_zeroed(count, sizeof *loads);
    bool has_scheduler = false;

    for (size_t i = 0; i < count; i++)
        loads[i] = (struct load){ABSENT, ABSENT};
    for (size_t i = 0; i < clusters->count; i++) {
        add_capacity(store, clusters->items[i].id, times, count, capacity);
        load_add(store, clusters->items[i].id, times, count, loads);
        has_scheduler |= usage_has_scheduler(store, clusters->items[i].id);
    }
    for (int key = 0; key < RESOURCE_KEY_COUNT; key++)
        reply_put(reply, resource_keys[key], reply_array());
    for (size_t i = 0; i < count; i++) {
        const int64_t *of = capacity[i].of;
        const bool is_listed = of[CAPACITY_CORES] > 0;
        const bool is_scheduled = times[i] != ABSENT && (has_scheduler || is_listed);
        json_object *const values[RESOURCE_KEY_COUNT] = {
            is_listed ? reply_number(of[CAPACITY_CORES]) : NULL,
            is_scheduled ? reply_number(counts[i].of[GRID_ALLOCATED_CORES]) : NULL,
            describe_load(loads[i].cores),
            is_listed ? reply_number(of[CAPACITY_DOWN_CORES]) : NULL,
            is_listed ? reply_number(of[CAPACITY_GPUS]) : NULL,
            is_scheduled ? reply_number(counts[i].of[GRID_ALLOCATED_GPUS]) : NULL,
            describe_load(loads[i].gpus),
            is_listed ? reply_number(of[CAPACITY_DOWN_GPUS]) : NULL,
        };

        for (int key = 0; key < RESOURCE_KEY_COUNT; key++)
            reply_append(reply_get(reply, resource_keys[key]), values[key]);
    }
    free(loads);
    free(capacity);
}
