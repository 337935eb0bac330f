#include "query/api/job_series.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/analysis/bins.h"
#include "query/api/axis.h"

/* Unless a bucket is asked for. */
#define USUAL_BUCKETS 1500
#define USUAL_SAMPLES 200000

/* A sample's ends are off by some milliseconds, which must not fill the gap beside it. */
#define LEAST_OF_BUCKET 0.05

struct plot {
    const struct inquiry *inquiry;
    const incarnations *own;
    struct host_filter hosts;
    struct axis axis;
    size_t nodes;
    int64_t epoch_ms;
    bool skips_samples;
    bool is_coarse;
};

static bool begins_host(const struct plot *plot, size_t i)
{
    const struct incarnation *each = &plot->own->items[i];

    return (i == 0 || each[-1].node != each->node) && host_filter_has(&plot->hosts, each->name);
}

static bool read_axis(struct plot *plot, const struct request *request,
                      const struct job_stats *facts, size_t attempts, struct error *error)
{
    struct axis *axis = &plot->axis;

    for (size_t i = 0; i < plot->own->count; i++) {
        const struct job_summary *summary = &plot->own->items[i].summary;

        plot->nodes += begins_host(plot, i);
        plot->epoch_ms = number_max(plot->epoch_ms, summary->values->span / summary->samples);
    }
    axis->asked_start = facts->since;
    axis->asked_end = number_max(number_min(facts->until, plot->inquiry->now), facts->since + 1);
    if (!axis_read_range(request, axis, error))
        return false;

    const size_t rows = attempts * (plot->nodes > 0 ? plot->nodes : 1);
    if (request_text(request, "bucket") == NULL) {
        const int64_t epochs =
            (axis->asked_end - axis->asked_start) / number_max(plot->epoch_ms, 1);

        axis->width = axis_choose_width(axis, rows, USUAL_BUCKETS, plot->epoch_ms * 9 / 10);
        plot->skips_samples = epochs > USUAL_SAMPLES / (int64_t)rows;
    }
    return axis_read_width(request, axis, error) && axis_check_cells(axis, rows, error);
}

static void read_incarnation(struct plot *plot, const struct incarnation *incarnation,
                             struct bins *bins)
{
    struct store *store = plot->inquiry->store;
    const int64_t last = number_min(plot->inquiry->now, plot->axis.end + HOUR_MS);

    if (plot->skips_samples || !incarnation_visit_samples(store, incarnation, plot->axis.start,
                                                          last + 1, bins_add, bins)) {
        incarnation_visit(store, incarnation, bins_add, bins);
        plot->is_coarse = true;
    }
}

static void add_host(struct plot *plot, size_t first, struct bins *bins, json_object *series)
{
    const struct incarnation *own = plot->own->items;
    const double least_ms = LEAST_OF_BUCKET * fmin(bins->width_ms, (double)plot->epoch_ms);

    reply_put(reply_append(reply_get(series, "nodes"), reply_object()), "host_id",
              reply_text(own[first].name));
    bins_clear(bins);
    for (size_t i = first; i < plot->own->count && own[i].node == own[first].node; i++)
        read_incarnation(plot, &own[i], bins);
    for (int trace = 0; trace < TRACE_COUNT; trace++) {
        json_object *column = reply_get(series, trace_names[trace]);

        for (size_t bin = 0; bin < bins->count; bin++) {
            const double level = bins_level(bins, bin, trace, least_ms);

            reply_append(column, reply_real(level, level < 1e5 ? 3 : 0));
        }
    }
}

static json_object *describe(struct plot *plot)
{
    json_object *series = reply_object();
    struct bins bins = {plot->axis.start, (double)plot->axis.width, plot->axis.count,
                        memory_zeroed(plot->axis.count, sizeof(struct bin))};

    axis_describe(&plot->axis, series);
    reply_put(series, "nodes", reply_array());

    json_object *metrics = reply_put(series, "metrics", reply_array());
    for (int trace = 0; trace < TRACE_COUNT; trace++) {
        reply_append(metrics, reply_text(trace_names[trace]));
        reply_put(series, trace_names[trace], reply_array());
    }
    for (size_t i = 0; i < plot->own->count; i++) {
        if (begins_host(plot, i))
            add_host(plot, i, &bins, series);
    }
    reply_put(series, "coarse", json_object_new_boolean(plot->is_coarse));
    free(bins.items);
    return series;
}

bool job_series_put(const struct inquiry *inquiry, const struct request *request,
                    const struct dossier *dossier, size_t attempts, json_object *entry,
                    struct error *error)
{
    struct plot plot = {.inquiry = inquiry, .own = &dossier->match.own};
    const bool is_measured = plot.own->count > 0;
    const bool is_read =
        request_hosts(request, &plot.hosts, error) &&
        (!is_measured || read_axis(&plot, request, &dossier->facts, attempts, error));

    if (is_read)
        reply_put(entry, "series", is_measured ? describe(&plot) : NULL);
    host_filter_free(&plot.hosts);
    return is_read;
}
