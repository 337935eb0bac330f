/* gridlog nodes: prints the node series as a table, with sparklines on a terminal. */
#include <stdio.h>

#include "lib/record/kinds/node.h"
#include "query/api/axis.h"
#include "query/cli/table.h"

static const struct table_column task_columns[] = {TASK_COLUMNS};

static struct table_column metric_column(json_object *name)
{
    const char *text = json_object_get_string(name);
    const int field = kind_find_field(&kind_node, text);

    return (struct table_column){
        text, text, field >= 0 ? format_look_of(&kind_node.fields[field]) : LOOK_NUMBER};
}

static void draw(json_object *reply, struct table_column column, json_object *samples)
{
    json_object *nodes = reply_get(reply, "nodes");
    json_object *values = reply_get(reply, column.key);
    const size_t count = (size_t)reply_get_number(reply, "bucket_count");
    const struct table_column columns[] = {
        {NULL, "HOST", LOOK_TEXT}, {NULL, "MAX", column.look}, {NULL, column.key, LOOK_PATH}};
    struct table *table = table_open(FORMAT_TABLE);

    putchar('\n');
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < reply_length(nodes); i++) {
        table_put(table, reply_get(reply_at(nodes, i), "host_id"));
        table_put(table, format_greatest(values, samples, i * count, count));
        table_put_own(table, reply_text(format_sparkline(values, samples, i * count, count).text));
    }
    table_close(table);
}

static void print_cells(json_object *reply, enum format format)
{
    static const struct table_column node_columns[] = {
        {"cluster", NULL, LOOK_TEXT}, {"host_id", "HOST", LOOK_TEXT}, {"machine", NULL, LOOK_TEXT}};
    static const struct table_column cell_columns[] = {{"time", "TIME", LOOK_TIME},
                                                       {"samples", "SAMPLES", LOOK_NUMBER}};
    const size_t count = (size_t)reply_get_number(reply, "bucket_count");
    json_object *samples = reply_get(reply, "samples");
    json_object *metrics = reply_get(reply, "metrics");
    struct table *table = table_open(format);

    table_add_columns(table, node_columns, COUNT_OF(node_columns));
    table_add_columns(table, cell_columns, 1);
    table_make_key(table);
    table_add_columns(table, cell_columns + 1, 1);
    table_add_columns(table, task_columns, COUNT_OF(task_columns));
    for (size_t i = 0; i < reply_length(metrics); i++)
        table_add_columns(table, (struct table_column[]){metric_column(reply_at(metrics, i))}, 1);
    for (size_t cell = 0; cell < reply_length(samples); cell++) {
        const bool is_gap =
            format == FORMAT_TABLE && json_object_get_int64(reply_at(samples, cell)) == 0;

        table_put_members(table, reply_at(reply_get(reply, "nodes"), cell / count), node_columns,
                          COUNT_OF(node_columns));
        table_put_own(table, axis_bucket_time(reply, cell % count));
        table_put(table, reply_at(samples, cell));
        for (size_t i = 0; i < COUNT_OF(task_columns); i++)
            table_put(table, is_gap ? NULL : reply_at(reply_get(reply, task_columns[i].key), cell));
        for (size_t i = 0; i < reply_length(metrics); i++)
            table_put(
                table,
                reply_at(reply_get(reply, json_object_get_string(reply_at(metrics, i))), cell));
    }
    table_close(table);
}

static void show(json_object *reply, enum format format)
{
    json_object *metrics = reply_get(reply, "metrics");

    if (format == FORMAT_TABLE && reply_length(reply_get(reply, "nodes")) == 0) {
        puts("No node has a sample in that range.");
        return;
    }
    print_cells(reply, format);
    if (format != FORMAT_TABLE || !format_can_draw())
        return;
    if (reply_length(metrics) == 0)
        draw(reply, (struct table_column){"tasks_since_last", NULL, LOOK_NUMBER},
             reply_get(reply, "samples"));
    for (size_t i = 0; i < reply_length(metrics); i++)
        draw(reply, metric_column(reply_at(metrics, i)), NULL);
}

const struct command command_nodes = {
    .name = "nodes",
    .summary = "Each node's tasks and metrics over time",
    .read = &api_nodes,
    .show = show,
};
