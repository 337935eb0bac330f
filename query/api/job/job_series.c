/* The JSON of an attempt's time series, node by node, for `gridlog job --series`. */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/bins.h"
#include "query/api/job/job_json.h"
#include "query/api/parts/parts.h"

/* Unless a bucket is asked for. */
#define USUAL_BUCKETS 1500
#define USUAL_SAMPLES 200000

/* A sample's ends are off by some milliseconds, which must not fill the gap beside it. */
#define LEAST_OF_BUCKET 0.05

struct plot {
    const struct analysis_scope *scope;
    const incarnations *own;
    struct host_filter hosts;
    struct axis axis;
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
                      const struct job_stats *stats, size_t attempts, struct error *error)
{
    struct axis *axis = &plot->axis;
    size_t nodes = 0;

    for (size_t i = 0; i < plot->own->count; i++) {
        const struct job_summary *summary = &plot->own->items[i].summary;

        nodes += begins_host(plot, i);
        plot->epoch_ms = number_max(plot->epoch_ms, summary->values->span / summary->samples);
    }
    axis->asked_start = stats->since;
    axis->asked_end = number_max(number_min(stats->until, plot->scope->now), stats->since + 1);
    if (!axis_read_range(request, axis, error))
        return false;

    const size_t rows = attempts * (nodes > 0 ? nodes : 1);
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
    struct store *store = plot->scope->store;
    const int64_t last = number_min(plot->scope->now, plot->axis.end + HOUR_MS);

    if (plot->skips_samples || !incarnation_visit_samples(store, incarnation, plot->axis.start,
                                                          last + 1, bins_add, bins)) {
        incarnation_visit(store, incarnation, bins_add, bins);
        plot->is_coarse = true;
    }
}

static void add_host(struct plot *plot, size_t first, struct bins *bins, json_object **columns)
{
    const struct incarnation *own = plot->own->items;
    const double least_ms = LEAST_OF_BUCKET * fmin(bins->width_ms, (double)plot->epoch_ms);

    memset(bins->items, 0, bins->count * sizeof *bins->items);
    for (size_t i = first; i < plot->own->count && own[i].node == own[first].node; i++)
        read_incarnation(plot, &own[i], bins);
    for (int series = 0; series < SERIES_COUNT; series++) {
        for (size_t bin = 0; bin < bins->count; bin++) {
            const double level = bins_level(bins, bin, series, least_ms);

            reply_append(columns[series], reply_real(level, level < 1e5 ? 3 : 0));
        }
    }
}

static json_object *describe(struct plot *plot)
{
    json_object *object = reply_object();
    json_object *columns[SERIES_COUNT];
    struct bins bins = {plot->axis.start, (double)plot->axis.width, plot->axis.count,
                        memory_zeroed(plot->axis.count, sizeof(struct bin))};

    axis_describe(&plot->axis, object);

    json_object *nodes = reply_put(object, "nodes", reply_array());
    json_object *metrics = reply_put(object, "metrics", reply_array());
    for (int series = 0; series < SERIES_COUNT; series++) {
        reply_append(metrics, reply_text(job_metric_of(series)->series.key));
        columns[series] = reply_put(object, job_metric_of(series)->series.key, reply_array());
    }
    for (size_t i = 0; i < plot->own->count; i++) {
        if (!begins_host(plot, i))
            continue;
        reply_put(reply_append(nodes, reply_object()), "host_id",
                  reply_text(plot->own->items[i].name));
        add_host(plot, i, &bins, columns);
    }
    reply_put(object, "coarse", json_object_new_boolean(plot->is_coarse));
    free(bins.items);
    return object;
}

bool job_series_put(const struct analysis_scope *scope, const struct request *request,
                    const struct job_analysis *analysis, size_t attempts, json_object *entry,
                    struct error *error)
{
    struct plot plot = {.scope = scope, .own = &analysis->match.own};
    const bool is_measured = plot.own->count > 0;
    const bool is_read =
        request_hosts(request, &plot.hosts, error) &&
        (!is_measured || read_axis(&plot, request, &analysis->stats, attempts, error));

    if (is_read)
        reply_put(entry, "series", is_measured ? describe(&plot) : NULL);
    if (is_read && is_measured)
        job_parts_put_series(scope, analysis, &plot.hosts, &plot.axis, attempts,
                             reply_get(entry, "series"));
    host_filter_free(&plot.hosts);
    return is_read;
}
