/* gridlog top: prints what the running jobs are doing, once or repeatedly. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/analysis/quantity.h"
#include "lib/base/text.h"
#include "query/cli/refresh.h"
#include "query/cli/table.h"

static const struct flag flags[] = {
    {.name = "watch", .help = "refresh until interrupted"},
    {.name = "timeout", .value = "DURATION", .help = "stop watching after this long"},
    {0},
};

struct column {
    struct table_column base;
    const char *how;  /* the key that says how it was obtained */
    const char *sort; /* it is always shown in this order */
    enum spare spare;
};

#define CSV_ONLY(name) \
    { \
        .base.key = (name) \
    }

/* clang-format off */
#define FIGURE_COLUMNS \
    {{"cores", "CORES", LOOK_NUMBER}, .spare = SPARE_NEVER}, \
    {{"idle_cores", "IDLE-CORES", LOOK_NUMBER}, .sort = "idle_cores"}, \
    {{"idle_gpus", "IDLE-GPUS", LOOK_NUMBER}, "idle_gpus_how", "idle_gpus", SPARE_LAST}, \
    {{"memory_pct", "MEM%", LOOK_WHOLE_PERCENT}, NULL, "memory", SPARE_LAST}, \
    {{"io_bytes_per_s", "I/O/S", LOOK_BYTES}, NULL, "io", SPARE_LAST}, \
    {{"fs_ops_per_s", "FS-OPS/S", LOOK_NUMBER}, "fs_ops_how", "ops", SPARE_LAST}, \
    {{"fabric_bytes_per_s", "FABRIC/S", LOOK_BYTES}, "fabric_how", "fabric", SPARE_FIRST}, \
    {{"power_w", "WATTS", LOOK_NUMBER}, "power_how", "power", SPARE_FIRST}, \
    CSV_ONLY("cpu_pct"), CSV_ONLY("gpus"), CSV_ONLY("gpu_pct"), CSV_ONLY("idle_gpus_how"), \
    CSV_ONLY("fs_ops_how"), CSV_ONLY("fabric_how"), CSV_ONLY("power_how")

static const struct column job_columns[] = {
    {.base = {"id", "JOB", LOOK_ID}}, CSV_ONLY("job"), {.base = {"user", "USER", LOOK_TEXT}},
    {{"command", "COMMAND", LOOK_TEXT}, .spare = SPARE_LAST},
    {.base = {"idle_seconds", "NO-WORK-FOR", LOOK_SECONDS}},
    FIGURE_COLUMNS,
    CSV_ONLY("account"), CSV_ONLY("partition"), CSV_ONLY("name"), CSV_ONLY("state"),
    CSV_ONLY("confirmed"), CSV_ONLY("elapsed_seconds"), CSV_ONLY("nodes"),
    CSV_ONLY("measured_nodes"), CSV_ONLY("coverage_pct"), CSV_ONLY("worked_before"),
    CSV_ONLY("gpu_idle_seconds"), CSV_ONLY("idle_nodes"), CSV_ONLY("idle_nodes_seconds"),
    CSV_ONLY("memory_growth_bytes_per_s"),
};

static const struct column user_columns[] = {
    {.base = {"user", "USER", LOOK_TEXT}}, {.base = {"jobs", "JOBS", LOOK_NUMBER}},
    {{"top_job", "TOP-JOB", LOOK_ID}, .spare = SPARE_LAST},
    FIGURE_COLUMNS, CSV_ONLY("measured_jobs"), CSV_ONLY("idle_jobs"),
};

/* For a file system, and then for each of its jobs. */
static const struct column filesystem_columns[] = {
    {.base = {"filesystem", "FILESYSTEM", LOOK_ID}}, CSV_ONLY("type"),
    {.base = {"id", "JOB", LOOK_ID}}, CSV_ONLY("job"), {.base = {"user", "USER", LOOK_TEXT}},
    {{"command", "COMMAND", LOOK_TEXT}, .spare = SPARE_FIRST},
    {{"nodes", "NODES", LOOK_NUMBER}, .spare = SPARE_FIRST},
    {{"fs_ops_per_s", "OPS/S", LOOK_NUMBER}, .how = "how"},
    {{"meta_ops_per_s", "METADATA/S", LOOK_NUMBER}, .how = "how"},
    {{"read_bytes_per_s", "READ/S", LOOK_BYTES}, .how = "how"},
    {{"write_bytes_per_s", "WRITE/S", LOOK_BYTES}, .how = "how"},
    {{"share_pct", "SHARE%", LOOK_WHOLE_PERCENT}, .how = "how"},
    CSV_ONLY("how"), CSV_ONLY("io_bytes_per_s"),
};
/* clang-format on */

enum mark { MARK_SHARED, MARK_ESTIMATED, MARK_PARTIAL, MARK_COUNT };

static const char *const legends[MARK_COUNT] = {"* of whole nodes, with the other jobs there",
                                                "~ estimated", "+ some nodes were not measured"};

struct printing {
    struct table *table;
    enum format format;
    const struct column *columns;
    size_t count;
    bool has_mark[MARK_COUNT];
};

static bool has_text(json_object *object, const char *key, const char *text)
{
    return key != NULL && strcmp(text_or_empty(reply_get_text(object, key)), text) == 0;
}

static void begin_table(struct printing *printing, json_object *reply)
{
    printing->table = table_open(printing->format);
    for (size_t i = 0; i < printing->count; i++) {
        const struct column *column = &printing->columns[i];

        table_add_columns(printing->table, &column->base, 1);
        if (column->base.heading != NULL &&
            !(column->sort && has_text(reply, "sort", column->sort)))
            table_make_spare(printing->table, column->spare);
    }
}

static void put_figure(struct printing *printing, const struct column *column, json_object *row)
{
    const double number = reply_get_real(row, column->base.key);
    const enum mark mark =
        has_text(row, column->how, "shared")      ? MARK_SHARED
        : has_text(row, column->how, "estimated") ? MARK_ESTIMATED
        : column->sort != NULL && reply_get(row, "measured_nodes") != NULL &&
                reply_get_number(row, "measured_nodes") < reply_get_number(row, "nodes")
            ? MARK_PARTIAL
            : MARK_COUNT;
    char *label = memory_printf(
        "%.*s%s", mark != MARK_COUNT, mark != MARK_COUNT ? legends[mark] : "",
        column->base.look == LOOK_NUMBER
            ? quantity_number(number < 10 ? round(10 * number) / 10 : round(number)).text
            : format_member(row, column->base.key, column->base.look).text);

    if (mark != MARK_COUNT)
        printing->has_mark[mark] = true;
    table_put_label(printing->table, label);
    free(label);
}

/* What the row lacks is taken from `outer`, if that is not NULL. */
static void put_row(struct printing *printing, json_object *row, json_object *outer)
{
    for (size_t i = 0; i < printing->count; i++) {
        const struct column *column = &printing->columns[i];
        json_object *value;
        const bool is_own = json_object_object_get_ex(row, column->base.key, &value);

        if (printing->format == FORMAT_CSV || column->base.heading == NULL)
            table_put(printing->table, is_own ? value : reply_get(outer, column->base.key));
        else if (!is_own)
            table_put_label(printing->table, "");
        else if (column->base.look == LOOK_SECONDS && !has_text(row, "state", "RUNNING"))
            table_put_label(printing->table, format_member(row, "state", LOOK_TEXT).text);
        else if (column->base.look == LOOK_SECONDS && reply_get_real(row, column->base.key) == 0)
            table_put_label(printing->table, "working");
        else if (value != NULL && format_is_number(column->base.look))
            put_figure(printing, column, row);
        else
            table_put(printing->table, value);
    }
}

static void print_title(json_object *reply)
{
    json_object *total = reply_get(reply, "total");
    json_object *now = reply_get(reply, "now");
    json_object *polled = reply_get(reply, "polled_at");
    const double jobs = reply_get_real(total, "jobs");
    const double unmeasured = jobs - reply_get_real(total, "measured_jobs");

    printf("Cluster %s, the %s up to %s %s\n", format_member(reply, "cluster", LOOK_TEXT).text,
           quantity_seconds(reply_get_real(reply, "window_seconds")).text,
           format_value(now, LOOK_TIME).text, format_zone(now).text);
    if (total != NULL) {
        const bool is_wasting = json_object_get_boolean(reply_get(reply, "wasting"));

        printf("%s%s", quantity_count(jobs, is_wasting ? "wasting job" : "running job").text,
               json_object_get_boolean(reply_get(reply, "partial")) ? " that you may see" : "");
        if (unmeasured < jobs)
            printf(", with %s of %s idle",
                   quantity_number(round(reply_get_real(total, "idle_cores"))).text,
                   quantity_count(round(reply_get_real(total, "cores")), "core").text);
        puts(".");
    }
    if (unmeasured > 0)
        printf("%s cannot be judged: just started, suspended, or without recent samples.\n",
               quantity_count(unmeasured, "job").text);
    if (polled != NULL && reply_as_time(polled) < reply_as_time(now))
        printf("Slurm was last polled at %s, so this may be stale; see 'gridlog doctor'.\n",
               format_value(polled, LOOK_TIME).text);
}

static void show(json_object *reply, enum format format)
{
    json_object *rows = reply_get(reply, "rows");
    const bool is_by_filesystem = has_text(reply, "by", "filesystem");
    struct printing printing = {.format = format, job_columns, COUNT_OF(job_columns)};

    if (is_by_filesystem)
        printing =
            (struct printing){.format = format, filesystem_columns, COUNT_OF(filesystem_columns)};
    else if (has_text(reply, "by", "user"))
        printing = (struct printing){.format = format, user_columns, COUNT_OF(user_columns)};
    if (format == FORMAT_TABLE) {
        print_title(reply);
        if (reply_length(rows) == 0 && is_by_filesystem)
            puts("No node has reported a Lustre, GPFS or NFS file system in that time.");
        if (reply_length(rows) == 0)
            return;
        putchar('\n');
    }
    begin_table(&printing, reply);
    for (size_t i = 0; i < reply_length(rows); i++) {
        json_object *row = reply_at(rows, i);

        put_row(&printing, row, NULL);
        for (size_t j = 0; is_by_filesystem && j < reply_length(reply_get(row, "jobs")); j++)
            put_row(&printing, reply_at(reply_get(row, "jobs"), j), row);
    }
    table_close(printing.table);

    const char *before = "\n";
    for (int mark = 0; mark < MARK_COUNT; mark++) {
        if (printing.has_mark[mark]) {
            printf("%s%s", before, legends[mark]);
            before = "   ";
        }
    }
    fputs(*before == ' ' ? "\n" : "", stdout);
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    return refresh_run(invocation, &api_top, NULL, error);
}

const struct command command_top = {
    .name = "top",
    .summary = "What the running jobs are doing right now",
    .flags = flags,
    .read = &api_top,
    .settings = "findings",
    .run = run,
    .show = show,
};
