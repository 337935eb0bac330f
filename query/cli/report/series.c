#include <stdio.h>

#include "query/api/axis.h"
#include "query/cli/report/report.h"
#include "query/cli/table.h"

static const struct sheet_column places[] = {
    {"id", NULL, LOOK_TEXT}, {"host_id", "HOST", LOOK_TEXT}, {"time", "TIME", LOOK_TIME}};

static const struct sheet_column metrics[] = {
    {"cpus_busy", "CPUS", LOOK_NUMBER},        {"mem_used_bytes", "MEMORY", LOOK_BYTES},
    {"gpu_busy_pct", "GPU", LOOK_PERCENT},     {"gflops", "GFLOP/S", LOOK_NUMBER},
    {"mem_gb_per_s", "MEM-GB/S", LOOK_NUMBER}, {"ipc", "IPC", LOOK_NUMBER},
    {"io_bytes_per_s", "I/O/S", LOOK_BYTES},   {"fabric_bytes_per_s", "FABRIC/S", LOOK_BYTES},
    {"power_w", "WATTS", LOOK_NUMBER},
};

static void put_rows(struct table *sheet, json_object *attempt)
{
    json_object *series = reply_get(attempt, "series");
    json_object *nodes = reply_get(series, "nodes");
    const size_t buckets = series != NULL ? (size_t)reply_get_number(series, "bucket_count") : 0;

    for (size_t cell = 0; cell < reply_length(nodes) * buckets; cell++) {
        table_put(sheet, reply_get(attempt, "id"));
        table_put(sheet, reply_get(reply_at(nodes, cell / buckets), "host_id"));
        table_put_own(sheet, axis_bucket_time(series, cell % buckets));
        for (size_t i = 0; i < COUNT_OF(metrics); i++)
            table_put(sheet, reply_at(reply_get(series, metrics[i].key), cell));
    }
}

void report_series(json_object *attempts, enum format format)
{
    struct table *sheet = table_open(format);
    bool has_any = false;
    bool is_coarse = false;

    table_add_columns(sheet, places, COUNT_OF(places));
    table_add_columns(sheet, metrics, COUNT_OF(metrics));
    for (size_t i = 0; i < reply_length(attempts); i++) {
        json_object *series = reply_get(reply_at(attempts, i), "series");

        put_rows(sheet, reply_at(attempts, i));
        has_any |= reply_length(reply_get(series, "nodes")) > 0;
        is_coarse |= json_object_get_boolean(reply_get(series, "coarse"));
    }
    table_close(sheet);
    if (format == FORMAT_TABLE && !has_any)
        puts("No node has measured it.");
    if (format == FORMAT_TABLE && is_coarse)
        puts("These are means over longer times. --bucket reads the samples, while they are kept.");
}
