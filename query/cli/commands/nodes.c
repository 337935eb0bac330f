/* gridlog nodes: prints the series of nodes or their parts, with sparklines on a terminal. */
#include <stdio.h>
#include <string.h>

#include "lib/record/kinds/node.h"
#include "query/api/axis.h"
#include "query/cli/table.h"

static const struct table_column task_columns[] = {TASK_COLUMNS};

/* clang-format off */
static const char *const headings[][2] = {
    {"socket", "SOCKET"}, {"gpu", "GPU"}, {"port", "PORT"}, {"filesystem", "FILE-SYSTEM"},
    {"cpu_busy_pct", "CPU%"}, {"mem_used_bytes", "MEM-USED"}, {"mem_used_pct", "MEM%"},
    {"gpu_busy_pct", "GPU%"}, {"gflops", "GFLOP/S"}, {"mem_gb_per_s", "MEM-GB/S"},
    {"clock_ghz", "GHZ"}, {"busy_pct", "BUSY"}, {"power_w", "WATTS"},
    {"temperature_c", "MAX-CELSIUS"}, {"rx_bytes", "RECEIVED"}, {"tx_bytes", "SENT"},
    {"errors", "ERRORS"}, {"read_bytes", "READ"}, {"write_bytes", "WRITTEN"},
    {"meta_ops", "METADATA-OPS"}};
/* clang-format on */

struct view {
    json_object *reply;
    const char *part; /* NULL for whole nodes */
    const struct kind *kind;
    json_object *nodes;
    json_object *metrics;
    size_t buckets;
    bool is_overview; /* only each row's newest bucket is shown */
};

static const char *heading_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        if (strcmp(headings[i][0], name) == 0)
            return headings[i][1];
    }
    return name;
}

/* A metric that was asked for by name has that as its heading. */
static struct table_column metric_column(const struct view *view, size_t index)
{
    const char *name = json_object_get_string(reply_at(view->metrics, index));
    const int field = kind_find_field(view->kind, name);

    return (struct table_column){name, view->is_overview ? heading_of(name) : name,
                                 field >= 0 ? format_look_of(&view->kind->fields[field])
                                            : LOOK_NUMBER};
}

static json_object *metric_at(const struct view *view, size_t index, size_t cell)
{
    return reply_at(reply_get(view->reply, json_object_get_string(reply_at(view->metrics, index))),
                    cell);
}

struct name_columns {
    struct table_column items[3];
};

static struct name_columns name_columns(const struct view *view)
{
    return (struct name_columns){
        {{"cluster", NULL, LOOK_TEXT},
         {"host_id", "HOST", LOOK_TEXT},
         view->part != NULL ? (struct table_column){"part", heading_of(view->part), LOOK_ID}
                            : (struct table_column){"machine", NULL, LOOK_TEXT}}};
}

static struct table *open_table(const struct view *view, enum format format)
{
    const struct name_columns names = name_columns(view);
    struct table *table = table_open(format);

    table_add_columns(table, names.items, COUNT_OF(names.items));
    if (view->part != NULL)
        table_make_key(table);
    return table;
}

static void put_names(const struct view *view, struct table *table, size_t row)
{
    const struct name_columns names = name_columns(view);

    table_put_members(table, reply_at(view->nodes, row), names.items, COUNT_OF(names.items));
}

static void draw(const struct view *view, struct table_column column, json_object *samples)
{
    json_object *values = reply_get(view->reply, column.key);
    const size_t count = view->buckets;
    const struct table_column columns[] = {{NULL, "MAX", column.look},
                                           {NULL, column.key, LOOK_PATH}};
    struct table *table = open_table(view, FORMAT_TABLE);

    putchar('\n');
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < reply_length(view->nodes); i++) {
        put_names(view, table, i);
        table_put(table, format_greatest(values, samples, i * count, count));
        table_put_own(table, reply_text(format_sparkline(values, samples, i * count, count).text));
    }
    table_close(table);
}

static void print_cells(const struct view *view, enum format format)
{
    static const struct table_column cell_columns[] = {{"time", "TIME", LOOK_TIME},
                                                       {"samples", "SAMPLES", LOOK_NUMBER}};
    const size_t task_count = view->part == NULL ? COUNT_OF(task_columns) : 0;
    json_object *samples = reply_get(view->reply, "samples");
    struct table *table = open_table(view, format);

    table_add_columns(table, cell_columns, 1);
    table_make_key(table);
    table_add_columns(table, cell_columns + 1, 1);
    table_add_columns(table, task_columns, task_count);
    for (size_t i = 0; i < reply_length(view->metrics); i++)
        table_add_columns(table, (struct table_column[]){metric_column(view, i)}, 1);
    for (size_t cell = 0; cell < reply_length(samples); cell++) {
        const bool is_gap =
            format == FORMAT_TABLE && json_object_get_int64(reply_at(samples, cell)) == 0;

        put_names(view, table, cell / view->buckets);
        table_put_own(table, axis_bucket_time(view->reply, cell % view->buckets));
        table_put(table, reply_at(samples, cell));
        for (size_t i = 0; i < task_count; i++)
            table_put(table,
                      is_gap ? NULL : reply_at(reply_get(view->reply, task_columns[i].key), cell));
        for (size_t i = 0; i < reply_length(view->metrics); i++)
            table_put(table, metric_at(view, i, cell));
    }
    table_close(table);
}

static size_t find_newest_cell(const struct view *view, size_t row)
{
    const size_t last = (row + 1) * view->buckets - 1;

    for (size_t cell = last + 1; cell-- > row * view->buckets;) {
        for (size_t i = 0; i < reply_length(view->metrics); i++) {
            if (metric_at(view, i, cell) != NULL)
                return cell;
        }
    }
    return last;
}

static void print_overview(const struct view *view)
{
    const struct table_column first = metric_column(view, 0);
    const struct table_column time = {NULL, "FROM", LOOK_TIME};
    const struct table_column trend = {NULL, first.heading, LOOK_PATH};
    const size_t trends = format_can_draw();
    struct table *table = open_table(view, FORMAT_TABLE);

    table_add_columns(table, &time, 1);
    for (size_t i = 0; i < reply_length(view->metrics); i++)
        table_add_columns(table, (struct table_column[]){metric_column(view, i)}, 1);
    table_add_columns(table, &trend, trends);
    for (size_t row = 0; row < reply_length(view->nodes); row++) {
        const size_t cell = find_newest_cell(view, row);

        put_names(view, table, row);
        table_put_own(table, axis_bucket_time(view->reply, cell % view->buckets));
        for (size_t i = 0; i < reply_length(view->metrics); i++)
            table_put(table, metric_at(view, i, cell));
        if (trends > 0)
            table_put_own(table,
                          reply_text(format_sparkline(reply_get(view->reply, first.key), NULL,
                                                      row * view->buckets, view->buckets)
                                         .text));
    }
    table_close(table);
    printf("Each row is the newest bucket of %s; --metric or --bucket shows them all.\n",
           format_member(view->reply, "bucket_seconds", LOOK_SECONDS).text);
}

static void show(json_object *reply, enum format format)
{
    const char *part = reply_get_text(reply, "part");
    const struct kind *kind = part != NULL ? kind_find(part) : NULL;
    const struct view view = {reply,
                              kind != NULL ? kind->name : NULL,
                              kind != NULL ? kind : &kind_node,
                              reply_get(reply, "nodes"),
                              reply_get(reply, "metrics"),
                              (size_t)reply_get_number(reply, "bucket_count"),
                              format == FORMAT_TABLE &&
                                  json_object_get_boolean(reply_get(reply, "overview"))};

    if (format == FORMAT_TABLE && reply_length(view.nodes) == 0) {
        printf("No %s has a sample in that range.\n", view.kind->name);
        return;
    }
    if (view.is_overview) {
        print_overview(&view);
        return;
    }
    print_cells(&view, format);
    if (format != FORMAT_TABLE || !format_can_draw())
        return;
    if (reply_length(view.metrics) == 0)
        draw(&view, (struct table_column){"tasks_since_last", NULL, LOOK_NUMBER},
             reply_get(reply, "samples"));
    for (size_t i = 0; i < reply_length(view.metrics); i++)
        draw(&view, metric_column(&view, i), NULL);
}

const struct command command_nodes = {
    .name = "nodes",
    .summary = "Each node, socket, GPU, port or file system over time",
    .read = &api_nodes,
    .show = show,
};
