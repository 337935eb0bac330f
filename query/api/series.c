/* Answers the query `series`: the clusters' counts of hosts, jobs, cores and GPUs, by time bucket.
 */
#include <stdlib.h>

#include "lib/store/read/ticks.h"
#include "query/api/axis.h"
#include "query/api/reads.h"
#include "query/api/resources.h"
#include "query/api/throughput.h"

#define DEFAULT_BUCKETS 30

static const struct flag parameters[] = {
    {"start", "TIME", "the start of the range; else a day before its end", .letter = 'S'},
    {"end", "TIME", "its end; else now", .letter = 'E'},
    {"bucket", "DURATION", .help = "the width of a bucket; else one that gives 30 at most"},
    {0},
};

const struct api_read api_series = {"series", read_series, .parameters = parameters};

/* The counts as of each bucket's newest sample. Free them. */
static struct grid_counts *read_counts(struct store *store, const grid_clusters *clusters,
                                       const struct tick_bucket *buckets, size_t count)
{
    struct grid_counts *counts = memory_zeroed(count, sizeof *counts);
    int64_t *bounds = memory_zeroed(count + 1, sizeof *bounds);

    for (size_t i = 0; i < count; i++)
        bounds[i + 1] = buckets[i].samples > 0 ? buckets[i].newest + 1 : bounds[i];
    /* Every cluster is counted as of the newest sample that any has in the bucket. */
    for (size_t i = 0; i < clusters->count; i++)
        grid_add_many_changes(store, clusters->items[i].id, bounds, count, counts);
    for (size_t i = 1; i < count; i++) {
        for (int counter = 0; counter < STORED_COUNTER_COUNT; counter++)
            counts[i].of[counter] += counts[i - 1].of[counter];
    }
    free(bounds);
    return counts;
}

static void add_columns(const struct tick_bucket *buckets, const struct grid_counts *counts,
                        size_t count, json_object *reply)
{
    json_object *samples = reply_put(reply, "samples", reply_array());
    json_object *columns[GRID_COUNTER_COUNT];

    for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++)
        columns[counter] = reply_put(reply, grid_counter_names[counter], reply_array());
    for (size_t i = 0; i < count; i++) {
        struct grid_counts shown = buckets[i].samples > 0 ? counts[i] : (struct grid_counts){0};
        if (buckets[i].samples > 0 && !buckets[i].is_live)
            grid_forget_hosts(&shown);
        reply_append(samples, reply_number(buckets[i].samples));
        for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++)
            reply_append(columns[counter], reply_number(shown.of[counter]));
    }
}

static void add_resources(struct store *store, const grid_clusters *clusters,
                          const struct tick_bucket *buckets, const struct grid_counts *counts,
                          size_t count, json_object *reply)
{
    int64_t *times = memory_zeroed(count, sizeof *times);

    for (size_t i = 0; i < count; i++)
        times[i] = buckets[i].samples > 0 ? buckets[i].newest : ABSENT;
    resources_put_columns(store, clusters, times, counts, count, reply);
    free(times);
}

json_object *read_series(struct store *store, const struct request *request, struct error *error)
{
    grid_clusters clusters = {0};
    json_object *reply = NULL;
    struct axis axis;

    if (axis_read_or_choose(request, DAY_MS, DEFAULT_BUCKETS, &axis, error) &&
        request_clusters(store, request, &clusters, error)) {
        struct tick_bucket *all = memory_zeroed(THROUGHPUT_BUCKETS + axis.count, sizeof *all);
        const struct tick_bucket *buckets = all + THROUGHPUT_BUCKETS;

        for (size_t i = 0; i < clusters.count; i++)
            ticks_add_to_buckets(store, clusters.items[i].id,
                                 axis.start - THROUGHPUT_BUCKETS * axis.width, axis.width, all,
                                 THROUGHPUT_BUCKETS + axis.count);

        struct grid_counts *counts = read_counts(store, &clusters, buckets, axis.count);
        reply = axis_describe(&axis, reply_new());
        add_columns(buckets, counts, axis.count, reply);
        add_resources(store, &clusters, buckets, counts, axis.count, reply);
        throughput_put_columns(store, &clusters, &axis, all, request->now, reply);
        free(counts);
        free(all);
    }
    grid_free_clusters(&clusters);
    return reply;
}
