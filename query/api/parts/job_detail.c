/* The JSON of an attempt's nodes, sockets, GPUs and file systems, in all and over time. */
#include "query/api/parts/parts.h"

/* Of the job, on the chosen nodes. Each takes a look-up of the parts' lines. */
#define MOST_DETAIL_LINES 500000
#define MOST_SERIES_LINES 100000

static const char *const table_keys[JOB_PART_KINDS] = {"sockets", "gpus", "filesystems"};
static const char *const how_names[] = {"measured", "estimated", "shared"};

static const struct {
    const char *key;
    int stat;
} node_figures[] = {
    {"cpu_pct", STAT_CPU_PCT},
    {"peak_used_bytes", JOB_PEAK_USED_BYTES},
    {"gflops", JOB_GFLOPS},
    {"mem_gb_per_s", JOB_MEM_GB_PER_S},
    {"gpu_busy_pct", JOB_GPU_BUSY_PCT},
    {"gpu_mem_bytes", JOB_GPU_MEM_BYTES},
    {"io_bytes_per_s", STAT_IO_BYTES_PER_S},
    {"fabric_bytes_per_s", JOB_FABRIC_BYTES},
    {"power_w", JOB_ENERGY_J},
};

static bool takes_host(const void *filter, const char *name)
{
    return host_filter_has(filter, name);
}

static void describe_node(const struct job_stats *stats, const struct node_stats *node,
                          json_object *entry)
{
    json_object *hows = reply_object();

    reply_put(entry, "host_id", reply_text(node->name));
    reply_put(entry, "cores", reply_real(node->cores, 2));
    for (size_t i = 0; i < COUNT_OF(node_figures); i++) {
        const double level = node->level[node_figures[i].stat];

        reply_put(entry, node_figures[i].key, reply_real(level, level < 1e5 ? 3 : 0));
        if (!isnan(level))
            reply_put(hows, node_figures[i].key,
                      reply_text(how_names[job_stats_how(node, node_figures[i].stat)]));
    }
    reply_put(entry, "coverage_pct", reply_real(job_stats_totals(stats, node).coverage_pct, 1));
    reply_put(entry, "how", hows);
}

static void put_omissions(const struct job_parts *parts, json_object *object)
{
    reply_put(object, "pruned_before", reply_time(parts->pruned_before));
    reply_put(object, "too_large", json_object_new_boolean(parts->is_too_large));
}

static void put_table(const struct job_parts *parts, int kind, json_object *rows)
{
    const struct part_table *table = &parts->tables[kind];

    for (size_t i = 0; i < table->parts.count; i++) {
        const struct part *part = table->parts.items[i];
        json_object *entry = part_describe(part, reply_append(rows, reply_object()));

        for (size_t metric = 0; metric < table->metric_count; metric++)
            reply_put(entry, table->metrics[metric].key,
                      reply_decimal(part_table_get(table, part, 0, metric),
                                    table->kind->fields[table->metrics[metric].field].decimals));
        reply_put(
            entry, "coverage_pct",
            reply_real(job_parts_coverage_pct(parts, kind == JOB_PART_FILESYSTEMS ? NULL : part),
                       1));
        reply_put(entry, "how", reply_text(how_names[part->how]));
    }
}

static json_object *describe_detail(const struct analysis_scope *scope,
                                    const struct job_analysis *analysis,
                                    const struct host_filter *hosts)
{
    const struct job_parts_choice choice = {takes_host, hosts, .most_lines = MOST_DETAIL_LINES};
    struct job_parts parts = job_parts_read(scope, analysis, &choice);
    json_object *detail = reply_object();
    json_object *nodes = reply_put(detail, "nodes", reply_array());

    FOR_EACH_NODE (node, &analysis->stats) {
        if (node->name != NULL && host_filter_has(hosts, node->name))
            describe_node(&analysis->stats, node, reply_append(nodes, reply_object()));
    }
    for (int kind = 0; kind < JOB_PART_KINDS; kind++)
        put_table(&parts, kind, reply_put(detail, table_keys[kind], reply_array()));
    put_omissions(&parts, detail);
    job_parts_free(&parts);
    return detail;
}

bool job_detail_put(const struct analysis_scope *scope, const struct request *request,
                    const struct job_analysis *analysis, json_object *entry, struct error *error)
{
    struct host_filter hosts = {0};
    const bool is_valid = request_hosts(request, &hosts, error);

    if (is_valid)
        reply_put(entry, "detail",
                  analysis->match.own.count > 0 ? describe_detail(scope, analysis, &hosts) : NULL);
    host_filter_free(&hosts);
    return is_valid;
}

void job_parts_put_series(const struct analysis_scope *scope, const struct job_analysis *analysis,
                          const struct host_filter *hosts, const struct axis *axis, size_t attempts,
                          json_object *series)
{
    const struct job_parts_choice choice = {takes_host,
                                            hosts,
                                            MOST_SERIES_LINES / (int64_t)attempts,
                                            AXIS_MAX_CELLS / attempts,
                                            axis->start,
                                            axis->width,
                                            axis->count};
    struct job_parts parts = job_parts_read(scope, analysis, &choice);
    json_object *object = reply_put(series, "parts", reply_object());

    for (int kind = 0; kind < JOB_PART_FILESYSTEMS; kind++) {
        const struct part_table *table = &parts.tables[kind];
        json_object *columns = reply_put(object, table_keys[kind], reply_object());

        part_table_put_series(table, columns);
        for (size_t i = 0; i < table->parts.count; i++)
            reply_put(reply_at(reply_get(columns, "nodes"), i), "how",
                      reply_text(how_names[table->parts.items[i]->how]));
    }
    put_omissions(&parts, object);
    job_parts_free(&parts);
}
