/* `gridlog job --detail`: tables of an attempt's steps, nodes, sockets, GPUs and file systems. */
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "query/cli/report/report.h"
#include "query/cli/table.h"

/* clang-format off */
#define HOST {"host_id", "HOST", LOOK_ID}
#define COVERAGE {"coverage_pct", "COVERED", LOOK_WHOLE_PERCENT}

static const struct table_column step_columns[] = {
    {"step", "STEP", LOOK_PATH}, {"name", "NAME", LOOK_TEXT}, {"nodes", "NODES", LOOK_NUMBER},
    {"tasks", "TASKS", LOOK_NUMBER}, {"cpus", "CPUS", LOOK_NUMBER}, {"began", "START", LOOK_TIME},
    {"elapsed_seconds", "ELAPSED", LOOK_SECONDS}, {"cpu_seconds", "CPU-TIME", LOOK_SECONDS},
    {"peak_charged_bytes", "MEM+CACHE", LOOK_BYTES}, {"failed", "FAILED", LOOK_NUMBER}};

static const struct table_column node_columns[] = {
    HOST, {"cores", "CORES", LOOK_NUMBER}, {"cpu_pct", "CPU%", LOOK_WHOLE_PERCENT},
    {"peak_used_bytes", "PEAK-MEM", LOOK_BYTES}, {"gflops", "GFLOP/S", LOOK_DECIMAL},
    {"mem_gb_per_s", "MEM-GB/S", LOOK_DECIMAL}, {"gpu_busy_pct", "GPU%", LOOK_WHOLE_PERCENT},
    {"gpu_mem_bytes", "GPU-MEM", LOOK_BYTES}, {"io_bytes_per_s", "IO/S", LOOK_BYTES},
    {"fabric_bytes_per_s", "FABRIC/S", LOOK_BYTES}, {"power_w", "WATTS", LOOK_WHOLE}, COVERAGE};

static const struct table_column socket_columns[] = {
    HOST, {"part", "SOCKET", LOOK_PATH}, {"cpu_busy_pct", "CPU%", LOOK_WHOLE_PERCENT},
    {"gflops", "GFLOP/S", LOOK_DECIMAL}, {"vector_pct", "VECTOR%", LOOK_WHOLE_PERCENT},
    {"ipc", "IPC", LOOK_DECIMAL}, {"clock_ghz", "GHZ", LOOK_DECIMAL},
    {"mem_gb_per_s", "MEM-GB/S", LOOK_DECIMAL}, {"peak_used_bytes", "PEAK-MEM", LOOK_BYTES},
    {"energy_j", "KWH", LOOK_KWH}, COVERAGE};

static const struct table_column gpu_columns[] = {
    HOST, {"part", "GPU", LOOK_PATH}, {"model", "MODEL", LOOK_TEXT},
    {"busy_pct", "BUSY", LOOK_WHOLE_PERCENT}, {"sm_pct", "SMS-BUSY", LOOK_WHOLE_PERCENT},
    {"peak_used_bytes", "PEAK-MEM", LOOK_BYTES}, {"mem_total_bytes", "OF", LOOK_BYTES},
    {"power_w", "WATTS", LOOK_WHOLE}, {"nvlink_bytes", "NVLINK", LOOK_BYTES},
    {"pcie_bytes", "PCIE", LOOK_BYTES}, COVERAGE};

static const struct table_column health_columns[] = {
    HOST, {"part", "GPU", LOOK_PATH}, {"temperature_c", "MAX-CELSIUS", LOOK_NUMBER},
    {"xids", "XID-EVENTS", LOOK_NUMBER}, {"xid", "XID", LOOK_NUMBER},
    {"ecc_errors", "ECC-ERRORS", LOOK_NUMBER},
    {"throttled_power_pct", "POWER-CAPPED", LOOK_WHOLE_PERCENT},
    {"throttled_heat_pct", "TOO-HOT", LOOK_WHOLE_PERCENT},
    {"throttled_brake_pct", "POWER-BRAKE", LOOK_WHOLE_PERCENT}};

static const struct table_column filesystem_columns[] = {
    {"part", "FILE-SYSTEM", LOOK_ID}, {"read_bytes", "READ", LOOK_BYTES},
    {"write_bytes", "WRITTEN", LOOK_BYTES}, {"reads", "READS", LOOK_NUMBER},
    {"writes", "WRITES", LOOK_NUMBER}, {"opens", "OPENS", LOOK_NUMBER},
    {"meta_ops", "METADATA-OPS", LOOK_NUMBER}, COVERAGE};

static const struct section {
    const char *key;
    const char *title;
    const struct table_column *columns;
    size_t count;
    size_t key_count; /* the first columns, which name a row */
} sections[] = {
    {"steps", "Steps", step_columns, COUNT_OF(step_columns), 1},
    {"nodes", "Nodes", node_columns, COUNT_OF(node_columns), 1},
    {"sockets", "Sockets", socket_columns, COUNT_OF(socket_columns), 2},
    {"gpus", "GPUs", gpu_columns, COUNT_OF(gpu_columns), 2},
    {"gpus", "GPU health", health_columns, COUNT_OF(health_columns), 2},
    {"filesystems", "File systems, while it had a node alone", filesystem_columns,
     COUNT_OF(filesystem_columns), 1},
};
/* clang-format on */

static json_object *rows_of(json_object *attempt, const struct section *section)
{
    return section->columns == step_columns ? reply_get(attempt, "step_totals")
                                            : reply_get(reply_get(attempt, "detail"), section->key);
}

/* A row has one `how` for all its figures, or one for each. */
static json_object *how_of(json_object *row, const struct table_column *column)
{
    json_object *how = reply_get(row, "how");

    if (!format_is_number(column->look) || strcmp(column->key, "coverage_pct") == 0)
        return NULL;
    return json_object_is_type(how, json_type_object) ? reply_get(how, column->key) : how;
}

/* Returns the cell's mark, or NUL. */
static int put_cell(struct table *table, json_object *row, const struct table_column *column)
{
    const char *how = text_or_empty(json_object_get_string(how_of(row, column)));
    const int mark = strcmp(how, "shared") == 0 ? '*' : strcmp(how, "estimated") == 0 ? '~' : '\0';
    json_object *value = reply_get(row, column->key);
    char marked[sizeof(struct formatted) + 1];

    if (mark == '\0' || value == NULL) {
        table_put(table, value);
        return '\0';
    }
    snprintf(marked, sizeof marked, "%c%s", mark, format_value(value, column->look).text);
    table_put_label(table, marked);
    return mark;
}

static bool has_any(json_object *rows, const char *key)
{
    for (size_t i = 0; i < reply_length(rows); i++) {
        if (reply_get(reply_at(rows, i), key) != NULL)
            return true;
    }
    return false;
}

/* Columns that nothing measured are left out. */
static void print_section(struct terminal *term, const struct section *section, json_object *rows)
{
    const struct table_column *shown[RECORD_MAX_FIELDS];
    size_t count = 0;
    bool has_shared = false;
    bool has_estimated = false;

    for (size_t i = 0; i < section->count; i++) {
        if (has_any(rows, section->columns[i].key))
            shown[count++] = &section->columns[i];
    }
    if (count <= section->key_count)
        return;
    terminal_end_line(term);
    terminal_write(term, INK_BOLD, "%s", section->title);
    terminal_end_line(term);

    struct table *table = table_open(FORMAT_TABLE);
    for (size_t i = 0; i < count; i++) {
        table_add_columns(table, shown[i], 1);
        if (i < section->key_count)
            table_make_key(table);
    }
    for (size_t cell = 0; cell < reply_length(rows) * count; cell++) {
        const int mark = put_cell(table, reply_at(rows, cell / count), shown[cell % count]);

        has_shared |= mark == '*';
        has_estimated |= mark == '~';
    }
    table_close(table);
    if (has_shared)
        puts("* shared with other jobs");
    if (has_estimated)
        puts("~ estimated");
}

static void print_notes(struct terminal *term, json_object *attempt)
{
    json_object *detail = reply_get(attempt, "detail");

    if (json_object_get_boolean(reply_get(detail, "too_large")))
        terminal_flow(term, INK_WARNING, 0,
                      "It has too many samples to read all its sockets, GPUs and file systems; "
                      "choose some nodes with --hosts.");
    else if (reply_get(detail, "pruned_before") != NULL)
        terminal_flow(term, INK_WARNING, 0,
                      "Samples before %s are no longer kept, so what its sockets, GPUs and file "
                      "systems did until then is gone.",
                      format_member(detail, "pruned_before", LOOK_TIME).text);
    else if (detail != NULL && reply_get_real(attempt, "suspended_seconds") > 0)
        terminal_flow(term, INK_PLAIN, 0,
                      "Sockets and GPUs include the time in which it was suspended.");
    if (term->column > 0)
        terminal_end_line(term);
}

void report_detail(struct terminal *term, json_object *attempt)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        print_section(term, &sections[i], rows_of(attempt, &sections[i]));
    print_notes(term, attempt);
}

static void put_figures(struct table *table, json_object *attempt, const struct section *section,
                        json_object *row)
{
    for (size_t i = section->key_count; i < section->count; i++) {
        table_put(table, reply_get(attempt, "id"));
        table_put(table, reply_get(attempt, "started"));
        table_put_own(table, reply_text(section->key));
        table_put(table, reply_get(row, "host_id"));
        table_put(table, reply_get(row, section->columns == step_columns ? "step" : "part"));
        table_put_own(table, reply_text(section->columns[i].key));
        table_put(table, reply_get(row, section->columns[i].key));
        table_put(table, how_of(row, &section->columns[i]));
    }
}

void report_detail_csv(json_object *attempts)
{
    static const struct table_column columns[] = {
        {.key = "id"},   {.key = "started"}, {.key = "table"}, {.key = "host_id"},
        {.key = "part"}, {.key = "metric"},  {.key = "value"}, {.key = "how"}};
    struct table *table = table_open(FORMAT_CSV);

    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < reply_length(attempts) * COUNT_OF(sections); i++) {
        json_object *attempt = reply_at(attempts, i / COUNT_OF(sections));
        const struct section *section = &sections[i % COUNT_OF(sections)];
        json_object *rows = rows_of(attempt, section);

        for (size_t row = 0; row < reply_length(rows); row++)
            put_figures(table, attempt, section, reply_at(rows, row));
    }
    table_close(table);
}
