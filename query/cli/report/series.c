/* `gridlog job --series`: a job's time series as a table or CSV. */
#include <stdio.h>

#include "query/api/axis.h"
#include "query/cli/report/report.h"
#include "query/cli/table.h"

static const struct table_column key_columns[] = {
    {"id", NULL, LOOK_TEXT}, {"host_id", "HOST", LOOK_TEXT}, {"time", "TIME", LOOK_TIME}};

static const enum look looks[] = {[STYLE_NUMBER] = LOOK_NUMBER,
                                  [STYLE_PERCENT] = LOOK_PERCENT,
                                  [STYLE_BYTES] = LOOK_BYTES,
                                  [STYLE_WATTS] = LOOK_NUMBER};

static void put_rows(struct table *table, json_object *attempt)
{
    json_object *series = reply_get(attempt, "series");
    json_object *nodes = reply_get(series, "nodes");
    const size_t buckets = series != NULL ? (size_t)reply_get_number(series, "bucket_count") : 0;

    for (size_t cell = 0; cell < reply_length(nodes) * buckets; cell++) {
        table_put(table, reply_get(attempt, "id"));
        table_put(table, reply_get(reply_at(nodes, cell / buckets), "host_id"));
        table_put_own(table, axis_bucket_time(series, cell % buckets));
        for (int id = 0; id < SERIES_COUNT; id++)
            table_put(table, reply_at(reply_get(series, job_metric_of(id)->series.key), cell));
    }
}

void report_series(json_object *attempts, enum format format)
{
    struct table *table = table_open(format);
    struct table_column metrics[SERIES_COUNT];
    bool has_any = false;
    bool is_coarse = false;

    for (int id = 0; id < SERIES_COUNT; id++) {
        const struct job_metric *metric = job_metric_of(id);

        metrics[id] =
            (struct table_column){metric->series.key, metric->series.heading, looks[metric->style]};
    }
    table_add_columns(table, key_columns, COUNT_OF(key_columns));
    table_make_key(table);
    table_add_columns(table, metrics, COUNT_OF(metrics));
    for (size_t i = 0; i < reply_length(attempts); i++) {
        json_object *series = reply_get(reply_at(attempts, i), "series");

        put_rows(table, reply_at(attempts, i));
        has_any |= reply_length(reply_get(series, "nodes")) > 0;
        is_coarse |= json_object_get_boolean(reply_get(series, "coarse"));
    }
    table_close(table);
    if (format == FORMAT_TABLE && !has_any)
        puts("No node has measured it.");
    if (format == FORMAT_TABLE && is_coarse)
        puts("These are means over longer times. --bucket reads the samples, while they are kept.");
}
