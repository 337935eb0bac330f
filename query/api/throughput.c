#include "query/api/throughput.h"

#include <math.h>
#include <stdlib.h>

/* The last hour's minutes, and the one before them. */
#define MINUTES 61
#define LEAST_MINUTES 5

static const char *const ended_keys[] = {"ended_success", "ended_client_error", "ended_no_reply",
                                         "ended_withdrawn"};

/* What changed in each bucket, but not after `now`, where timeouts wait. Free it. */
static struct grid_counts *read_changes(struct store *store, const grid_clusters *clusters,
                                        int64_t start, int64_t width, size_t count, int64_t now)
{
    struct grid_counts *changes = memory_zeroed(count, sizeof *changes);
    int64_t *bounds = memory_zeroed(count + 1, sizeof *bounds);

    for (size_t i = 0; i <= count; i++)
        bounds[i] = number_max(number_min(start + (int64_t)i * width, now + 1), 0);
    for (size_t i = 0; i < clusters->count; i++)
        grid_add_many_changes(store, clusters->items[i].id, bounds, count, changes);
    free(bounds);
    return changes;
}

/* A bucket that follows a gap is left out, since it may have been watched only in part. */
static double rate_up_to(const struct tick_bucket *buckets, const struct grid_counts *changes,
                         size_t last, int64_t width)
{
    int64_t ended = 0;
    size_t count = 0;

    for (; count < THROUGHPUT_BUCKETS && buckets[last - count].samples > 0 &&
           buckets[last - count - 1].samples > 0;
         count++)
        ended += changes[last - count].of[GRID_RESULTS_DONE];
    return count > 0 ? (double)ended * HOUR_MS / ((double)count * (double)width) : NAN;
}

void throughput_put_columns(struct store *store, const grid_clusters *clusters,
                            const struct axis *axis, const struct tick_bucket *buckets, int64_t now,
                            json_object *reply)
{
    const int64_t start = axis->start - THROUGHPUT_BUCKETS * axis->width;
    const size_t count = THROUGHPUT_BUCKETS + axis->count;
    struct grid_counts *changes = read_changes(store, clusters, start, axis->width, count, now);

    for (size_t key = 0; key < COUNT_OF(ended_keys); key++) {
        json_object *column = reply_put(reply, ended_keys[key], reply_array());

        for (size_t i = THROUGHPUT_BUCKETS; i < count; i++) {
            const bool is_known = buckets[i].samples > 0 || changes[i].of[GRID_RESULTS_DONE] > 0;

            reply_append(column, is_known ? reply_number(changes[i].of[GRID_OUTCOMES_SUCCESS + key])
                                          : NULL);
        }
    }
    reply_put(reply, "throughput_seconds",
              reply_number(THROUGHPUT_BUCKETS * axis->width / SECOND_MS));

    json_object *rates = reply_put(reply, "throughput_per_hour", reply_array());
    for (size_t i = THROUGHPUT_BUCKETS; i < count; i++) {
        const bool is_over = start + (int64_t)(i + 1) * axis->width <= now;

        reply_append(rates,
                     is_over ? reply_real(rate_up_to(buckets, changes, i, axis->width), 2) : NULL);
    }
    free(changes);
}

double throughput_last_hour(struct store *store, int64_t cluster, int64_t now)
{
    const int64_t start = number_floor(now, MINUTE_MS) - MINUTES * MINUTE_MS;
    struct tick_bucket minutes[MINUTES] = {0};
    struct grid_counts changes = {0};
    int64_t first = 0;
    int64_t last = MINUTES - 1;

    ticks_add_to_buckets(store, cluster, start, MINUTE_MS, minutes, MINUTES);
    while (first < last && minutes[first].samples == 0)
        first++;
    while (first < last && minutes[last].samples == 0)
        last--;
    if (last - first < LEAST_MINUTES)
        return NAN;
    grid_add_changes(store, cluster, start + (first + 1) * MINUTE_MS,
                     start + (last + 1) * MINUTE_MS, &changes);
    return (double)changes.of[GRID_RESULTS_DONE] * 60 / (double)(last - first);
}
