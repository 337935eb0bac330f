/* Answers `nodes --part`: the series of each socket, GPU, port or file system. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/base/times.h"
#include "lib/store/admin/cutoffs.h"
#include "query/api/parts/parts.h"
#include "query/api/selection.h"

/* An hour in steps of 5 minutes, of which the first and the last are parts. */
#define DEFAULT_BUCKETS 13

/* For the choice of a bucket, which comes before the parts are counted. */
#define USUAL_PARTS_OF_NODE 8

static const char *const part_names[] = {"socket", "gpu", "port", "filesystem", NULL};

static const char *const default_metrics[] = {
    "cpu_busy_pct,gflops,mem_gb_per_s,clock_ghz,mem_used_bytes",
    "busy_pct,mem_used_bytes,power_w,temperature_c",
    "rx_bytes,tx_bytes,errors",
    "read_bytes,write_bytes,meta_ops",
};

struct part_query {
    struct axis axis;
    struct part_table table;
    struct part_metric metrics[RECORD_MAX_FIELDS];
    grid_clusters clusters;
    grid_hosts hosts;
    grid_hosts chosen; /* by id; they borrow from `hosts` */
    size_t surplus;    /* samples seen since the limit on cells was passed */
};

bool nodes_read_axis(const struct request *request, size_t rows, struct axis *axis,
                     struct error *error)
{
    if (!axis_read_or_choose(request, HOUR_MS, DEFAULT_BUCKETS, axis, error))
        return false;
    if (request_text(request, "bucket") == NULL)
        axis->width = axis_choose_width(axis, rows > 0 ? rows : 1, DEFAULT_BUCKETS, MINUTE_MS);
    return axis_read_width(request, axis, error);
}

bool nodes_check_values(const struct request *request, size_t cells, size_t metrics,
                        struct error *error)
{
    const size_t most = request->most_metric_values;

    return most == 0 || cells * metrics <= most ||
           error_set_as(error, ERROR_TOO_LARGE,
                        "%zu metrics of %zu cells are %zu values, and the server's limit is %zu; "
                        "ask for %zu metrics at a time",
                        metrics, cells, cells * metrics, most, most / cells);
}

json_object *nodes_begin_overall(json_object *reply, const struct field *field)
{
    json_object *entry = reply_put(reply_get(reply, "overall"), field->name, reply_object());

    reply_put(entry, "rollup", reply_text(rollup_names[field->rollup]));
    return reply_put(entry, "values", reply_array());
}

json_object *nodes_overall(const struct field *field, const struct rollup_value *cells,
                           size_t count, size_t stride)
{
    struct rollup_value all = {0};

    for (size_t i = 0; i < count; i++)
        rollup_merge(&all, field->rollup, &cells[i * stride]);
    return reply_decimal(rollup_result(&all, field->rollup), field->decimals);
}

/* What does not roll up is no metric, which keeps out the job that holds a card. */
static bool is_metric(const struct field *field)
{
    return !field->is_text && field->rollup != ROLLUP_NONE;
}

static bool add_metric(struct part_query *query, const char *name, struct error *error)
{
    const struct kind *kind = query->table.kind;
    const char *separator = "";

    request_refuse(error, "--metric: '%.63s' is not a metric of a %s; those are", name, kind->name);
    for (int i = 0; i < (int)kind->field_count; i++) {
        const struct field *field = &kind->fields[i];
        size_t place = 0;

        if (!is_metric(field))
            continue;
        error_append(error, "%s %s", separator, field->name);
        separator = ",";
        if (!request_is_word(name, field->name))
            continue;
        while (place < query->table.metric_count && query->metrics[place].field != i)
            place++;
        query->metrics[place] = (struct part_metric){field->name, i, field->rollup};
        query->table.metric_count += place == query->table.metric_count;
        return true;
    }
    return false;
}

static bool read_metrics(struct part_query *query, const struct request *request,
                         struct error *error)
{
    int part = 0;

    if (!request_choice(request, "part", part_names, &part, error))
        return false;
    query->table = (struct part_table){kind_find(part_names[part]), .metrics = query->metrics};

    request_words names = request_list(request, "metric", ", ");
    bool is_valid = true;
    if (names.count == 0)
        request_split(default_metrics[part], ",", &names);
    for (size_t i = 0; i < names.count && is_valid; i++)
        is_valid = add_metric(query, names.items[i], error);
    request_free_words(&names);
    return is_valid;
}

static int compare_ids(const void *left, const void *right)
{
    return number_compare(((const struct grid_host *)left)->id,
                          ((const struct grid_host *)right)->id);
}

static bool choose_hosts(struct part_query *query, struct store *store,
                         const struct request *request, struct error *error)
{
    struct host_filter filter = {0};
    const bool is_valid = request_hosts(request, &filter, error) &&
                          request_clusters(store, request, &query->clusters, error);

    for (size_t i = 0; is_valid && i < query->clusters.count; i++)
        grid_read_hosts(store, query->clusters.items[i].id, &query->hosts);
    for (size_t i = 0; i < query->hosts.count; i++) {
        if (host_filter_has(&filter, query->hosts.items[i].name))
            VECTOR_PUSH(&query->chosen, query->hosts.items[i]);
    }
    VECTOR_SORT(&query->chosen, compare_ids);
    host_filter_free(&filter);
    return is_valid;
}

static bool check_kept(struct store *store, const struct axis *axis, struct error *error)
{
    const int64_t cutoff = store_cutoffs(store).of[TIER_SAMPLES];
    char time[TIME_TEXT_SIZE];

    time_format_utc(time, cutoff);
    return axis->start >= cutoff ||
           error_set_as(error, ERROR_PRUNED,
                        "samples before %s are no longer kept, and parts have no rollups; give a "
                        "later --start",
                        time);
}

/* Past the limit on cells it goes on for a while, to count the parts for the refusal. */
static bool add_sample(void *context, int64_t id, const struct record *sample)
{
    struct part_query *query = context;
    const struct grid_host *host = bsearch(&(struct grid_host){.id = id}, query->chosen.items,
                                           query->chosen.count, sizeof *host, compare_ids);

    if (host == NULL)
        return true;

    struct part *part = part_table_find(&query->table, id, sample);
    if (query->table.parts.count * query->axis.count > AXIS_MAX_CELLS)
        return ++query->surplus < AXIS_MAX_CELLS;
    part->host_name = host->name;
    for (size_t i = 0; part->cluster == NULL; i++) {
        if (query->clusters.items[i].id == host->cluster)
            part->cluster = query->clusters.items[i].name;
    }
    part_table_add(&query->table, part,
                   (size_t)((sample->at - query->axis.start) / query->axis.width), sample,
                   number_max(sample->span, 1));
    return true;
}

static bool read_samples(struct part_query *query, struct store *store, struct error *error)
{
    int fields[RECORD_MAX_FIELDS];
    struct sample_choice choice = part_table_choose(&query->table, fields, 0);

    choice.from = query->axis.start;
    choice.to = query->axis.end;
    query->table.bucket_count = query->axis.count;
    if (query->chosen.count > 0)
        parts_visit(store, &choice,
                    query->chosen.count * 4 > query->hosts.count ? NULL : &query->chosen,
                    add_sample, query);
    return axis_check_rows(&query->axis, query->table.parts.count, "parts", error);
}

json_object *part_describe(const struct part *part, json_object *entry)
{
    const struct kind *kind = part->first->kind;
    char *name = NULL;

    if (part->host_name != NULL)
        reply_put(entry, "host_id", reply_text(part->host_name));
    for (size_t i = 0; i < kind->field_count; i++) {
        const struct field *field = &kind->fields[i];
        const struct value value = part->first->values[i];
        char number[NUMBER_TEXT_SIZE];
        char *before = name;

        if (field->need == FIELD_KEY || value.text != NULL)
            reply_put(entry, field->name, reply_value(field, value));
        if (field->need != FIELD_KEY)
            continue;
        if (!field->is_text)
            number_format(number, value.number, 0);
        name = memory_printf("%s%s%s", text_or_empty(before), before != NULL ? ":" : "",
                             field->is_text ? text_or_empty(value.text) : number);
        free(before);
    }
    reply_put(entry, "part", reply_text(name));
    free(name);
    return entry;
}

void part_table_put_series(const struct part_table *table, json_object *object)
{
    json_object *nodes = reply_put(object, "nodes", reply_array());
    json_object *names = reply_put(object, "metrics", reply_array());

    for (size_t i = 0; i < table->parts.count; i++)
        part_describe(table->parts.items[i], reply_append(nodes, reply_object()));
    for (size_t i = 0; i < table->metric_count; i++) {
        const struct part_metric *metric = &table->metrics[i];
        json_object *column = reply_put(object, metric->key, reply_array());

        reply_append(names, reply_text(metric->key));
        for (size_t cell = 0; cell < table->parts.count * table->bucket_count; cell++)
            reply_append(
                column,
                reply_decimal(part_table_get(table, table->parts.items[cell / table->bucket_count],
                                             cell % table->bucket_count, i),
                              table->kind->fields[metric->field].decimals));
    }
}

static void put_overall(const struct part_table *table, json_object *reply)
{
    reply_put(reply, "overall", reply_object());
    for (size_t metric = 0; metric < table->metric_count; metric++) {
        const struct field *field = &table->kind->fields[table->metrics[metric].field];
        json_object *values = nodes_begin_overall(reply, field);

        for (size_t i = 0; i < table->parts.count; i++)
            reply_append(values, nodes_overall(field, table->parts.items[i]->cells + metric,
                                               table->bucket_count, table->metric_count));
    }
}

static json_object *answer(struct part_query *query, const struct request *request)
{
    json_object *reply = axis_describe(&query->axis, reply_new());

    reply_put(reply, "part", reply_text(query->table.kind->name));
    reply_put(reply, "overview", json_object_new_boolean(nodes_is_overview(request)));
    selection_put_unknown_hosts(request, &query->hosts, reply);
    part_table_sort(&query->table);
    part_table_put_series(&query->table, reply);
    put_overall(&query->table, reply);

    json_object *samples = reply_put(reply, "samples", reply_array());
    for (size_t i = 0; i < query->table.parts.count; i++) {
        const struct part *part = query->table.parts.items[i];

        reply_put(reply_at(reply_get(reply, "nodes"), i), "cluster", reply_text(part->cluster));
        for (size_t bucket = 0; bucket < query->axis.count; bucket++)
            reply_append(samples, reply_number(part->samples[bucket]));
    }
    return reply;
}

json_object *node_parts_read(struct store *store, const struct request *request,
                             struct error *error)
{
    struct part_query query = {0};
    json_object *reply = NULL;

    if (read_metrics(&query, request, error) && choose_hosts(&query, store, request, error) &&
        nodes_read_axis(request, USUAL_PARTS_OF_NODE * query.chosen.count, &query.axis, error) &&
        check_kept(store, &query.axis, error) && read_samples(&query, store, error) &&
        nodes_check_values(request, query.table.parts.count * query.axis.count,
                           query.table.metric_count, error))
        reply = answer(&query, request);
    part_table_free(&query.table);
    free(query.chosen.items);
    grid_free_hosts(&query.hosts);
    grid_free_clusters(&query.clusters);
    return reply;
}
