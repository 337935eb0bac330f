#include <string.h>

#include "query/cli/report/report.h"

#define LABEL_WIDTH 16
#define SIDE_WIDTH 26

static struct quantity say_hours(double seconds)
{
    return quantity_number(seconds / 3600);
}

static struct quantity say_energy(double joules)
{
    return quantity_scaled(joules / 3600, "Wh");
}

static const struct row {
    const char *label;
    const char *figure; /* NULL if the key is the attempt's own */
    const char *key;
    struct quantity (*say)(double);
} rows[] = {
    {"Nodes", NULL, "nodes", quantity_number},
    {"CPUs", NULL, "cpus", quantity_number},
    {"GPUs", NULL, "gpus", quantity_number},
    {"Time", NULL, "elapsed_seconds", quantity_seconds},
    {"Core-hours", NULL, "core_seconds", say_hours},
    {"CPU use", "cpu_pct", "value", quantity_percent},
    {"Peak memory", "peak_used_bytes", "value", quantity_bytes},
    {"GPU use", "gpu_busy_pct", "value", quantity_percent},
    {"GFLOP/s", "gflops", "value", quantity_number},
    {"Memory GB/s", "mem_gb_per_s", "value", quantity_number},
    {"Instr./cycle", "ipc", "value", quantity_number},
    {"Vectorised", "vector_pct", "value", quantity_percent},
    {"I/O", "io_bytes_per_s", "bytes", quantity_bytes},
    {"Fabric", "fabric_bytes_per_s", "bytes", quantity_bytes},
    {"Energy", "power_w", "joules", say_energy},
    {"Coverage", NULL, "coverage_pct", quantity_percent},
};

/* The last that started, if one did. */
static json_object *choose_attempt(json_object *job)
{
    json_object *attempts = reply_get(job, "attempts");
    size_t index = reply_length(attempts) - 1;

    while (index > 0 && reply_get(reply_at(attempts, index), "started") == NULL)
        index--;
    return reply_at(attempts, index);
}

static void go_to_side(struct terminal *pen, int side)
{
    terminal_tab(pen, LABEL_WIDTH + side * SIDE_WIDTH);
}

static void print_texts(struct terminal *pen, const char *label, json_object *const sides[2],
                        const char *key, enum ink ink)
{
    terminal_write(pen, INK_FAINT, "%s", label);
    for (int side = 0; side < 2; side++) {
        go_to_side(pen, side);
        terminal_write(pen, ink, "%s", terminal_text(sides[side], key, SIDE_WIDTH - 2).text);
    }
    terminal_end_line(pen);
}

static void print_row(struct terminal *pen, const struct row *row, json_object *const sides[2])
{
    json_object *holders[2];
    double values[2];

    for (int side = 0; side < 2; side++) {
        holders[side] = row->figure != NULL
                            ? reply_get(reply_get(sides[side], "figures"), row->figure)
                            : sides[side];
        values[side] = reply_get_real(holders[side], row->key);
    }
    if (!(values[0] > 0) && !(values[1] > 0) && strcmp(row->key, "coverage_pct") != 0)
        return;
    terminal_write(pen, INK_FAINT, "%s", row->label);
    for (int side = 0; side < 2; side++) {
        const char *how = reply_get_text(holders[side], "how");

        go_to_side(pen, side);
        terminal_write(pen, INK_PLAIN, "%s", row->say(values[side]).text);
        if (how != NULL && strcmp(how, "measured") != 0)
            terminal_write(pen, INK_FAINT, " (%s)", how);
    }

    const double change = 100 * (values[1] / values[0] - 1);
    if (isfinite(change) && fabs(change) >= 0.5) {
        go_to_side(pen, 2);
        terminal_write(pen, fabs(change) >= 10 ? INK_BOLD : INK_FAINT, "%c%s%%",
                       change > 0 ? '+' : '-', quantity_number(round(fabs(change))).text);
    }
    terminal_end_line(pen);
}

static void print_findings(struct terminal *pen, json_object *const sides[2])
{
    json_object *const names[] = {reply_get(sides[0], "finding_names"),
                                  reply_get(sides[1], "finding_names")};

    for (size_t i = 0; i == 0 || i < reply_length(names[0]) || i < reply_length(names[1]); i++) {
        terminal_write(pen, INK_FAINT, "%s", i == 0 ? "Findings" : "");
        for (int side = 0; side < 2; side++) {
            const bool is_judged = reply_get(sides[side], "wasted_core_hours") != NULL;

            if (i > 0 && i >= reply_length(names[side]))
                continue;
            go_to_side(pen, side);
            if (i < reply_length(names[side]))
                terminal_write(pen, INK_WARNING, "%s",
                               json_object_get_string(reply_at(names[side], i)));
            else
                terminal_write(pen, is_judged ? INK_GOOD : INK_PLAIN,
                               is_judged ? "none" : "not checked");
        }
        terminal_end_line(pen);
    }
}

void report_comparison(struct terminal *pen, json_object *reply)
{
    json_object *const sides[] = {choose_attempt(reply),
                                  choose_attempt(reply_get(reply, "compare"))};

    print_texts(pen, "Job", sides, "id", INK_BOLD);
    print_texts(pen, "Name", sides, "name", INK_PLAIN);
    print_texts(pen, "State", sides, "state", INK_PLAIN);
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        print_row(pen, row, sides);
    print_findings(pen, sides);
}
