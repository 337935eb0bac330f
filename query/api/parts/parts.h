/* The JSON of nodes' parts: for `nodes --part`, `job --detail` and `job --series`. */
#ifndef GRIDLOG_QUERY_API_PARTS_PARTS_H
#define GRIDLOG_QUERY_API_PARTS_PARTS_H

#include "lib/analysis/parts/job_parts.h"
#include "query/api/axis.h"

/* Without --metric and --bucket, `nodes` chooses the metrics, and its table has a row a node. */
static inline bool nodes_is_overview(const struct request *request)
{
    return request_text(request, "metric") == NULL && request_text(request, "bucket") == NULL;
}

/* By default the last hour, in buckets that fit the limit on cells with this many rows. */
MUST_CHECK bool nodes_read_axis(const struct request *request, size_t rows, struct axis *axis,
                                struct error *error);

/* Whether the metrics of so many cells are within the server's limit. */
MUST_CHECK bool nodes_check_values(const struct request *request, size_t cells, size_t metrics,
                                   struct error *error);

/* Adds a metric to a reply's `overall`, and returns the array for each row's nodes_overall. */
json_object *nodes_begin_overall(json_object *reply, const struct field *field);

/* A row's value over the whole axis, from `count` cells that lie `stride` apart. */
json_object *nodes_overall(const struct field *field, const struct rollup_value *cells,
                           size_t count, size_t stride);

json_object *node_parts_read(struct store *store, const struct request *request,
                             struct error *error);

/* Puts `host_id`, `part` and the key fields that this is made of. */
json_object *part_describe(const struct part *part, json_object *entry);

/* Puts `nodes`, `metrics` and a column for each metric. */
void part_table_put_series(const struct part_table *table, json_object *object);

/* Puts `detail` into an entry that has its `step_totals`. */
MUST_CHECK bool job_detail_put(const struct analysis_scope *scope, const struct request *request,
                               const struct job_analysis *analysis, json_object *entry,
                               struct error *error);

/* Puts `parts` into a job's series. This many attempts share the limits. */
void job_parts_put_series(const struct analysis_scope *scope, const struct job_analysis *analysis,
                          const struct host_filter *hosts, const struct axis *axis, size_t attempts,
                          json_object *series);

#endif
