/* `gridlog job --compare`: two jobs side by side. */
#include <string.h>

#include "query/cli/report/report.h"

#define LABEL_WIDTH 16
#define SIDE_WIDTH 26

static struct quantity format_hours(double seconds)
{
    return quantity_number(seconds / 3600);
}

/* The chosen attempt, or the last before it that started, else the first. */
static json_object *choose_attempt(json_object *job)
{
    json_object *attempts = reply_get(job, "attempts");
    size_t index = report_find_chosen(attempts, 0, reply_length(attempts) - 1);

    while (index > 0 && reply_get(reply_at(attempts, index), "started") == NULL)
        index--;
    return reply_at(attempts, index);
}

static void go_to_side(struct terminal *term, int side)
{
    terminal_tab(term, LABEL_WIDTH + side * SIDE_WIDTH);
}

static void print_texts(struct terminal *term, const char *label, json_object *const sides[2],
                        const char *key, enum ink ink)
{
    terminal_write(term, INK_FAINT, "%s", label);
    for (int side = 0; side < 2; side++) {
        go_to_side(term, side);
        terminal_write(term, ink, "%s", terminal_text(sides[side], key, SIDE_WIDTH - 2).text);
    }
    terminal_end_line(term);
}

/* The member `key` of two objects, and its change. A row of only zeros and gaps is left out. */
static void print_row(struct terminal *term, const char *label, json_object *const holders[2],
                      const char *key, quantity_format *format)
{
    const double values[] = {reply_get_real(holders[0], key), reply_get_real(holders[1], key)};

    if (!(values[0] > 0) && !(values[1] > 0) && strcmp(key, "coverage_pct") != 0)
        return;
    terminal_write(term, INK_FAINT, "%s", label);
    for (int side = 0; side < 2; side++) {
        const char *how = reply_get_text(holders[side], "how");

        go_to_side(term, side);
        terminal_write(term, INK_PLAIN, "%s", format(values[side]).text);
        if (how != NULL && strcmp(how, "measured") != 0)
            terminal_write(term, INK_FAINT, " (%s)", how);
    }

    const double change = 100 * (values[1] / values[0] - 1);
    if (isfinite(change) && fabs(change) >= 0.5) {
        go_to_side(term, 2);
        terminal_write(term, fabs(change) >= 10 ? INK_BOLD : INK_FAINT, "%c%s%%",
                       change > 0 ? '+' : '-', quantity_number(round(fabs(change))).text);
    }
    terminal_end_line(term);
}

static void print_metric(struct terminal *term, const struct job_metric *metric,
                         json_object *const sides[2])
{
    const char *key = metric->amount_key != NULL ? metric->amount_key : "value";
    json_object *const figures[] = {report_figure(sides[0], metric->key),
                                    report_figure(sides[1], metric->key)};

    if (metric->compared != NULL)
        print_row(term, metric->compared, figures, key, report_amount_formats[metric->style]);
}

static void print_findings(struct terminal *term, json_object *const sides[2])
{
    json_object *const names[] = {reply_get(sides[0], "finding_names"),
                                  reply_get(sides[1], "finding_names")};

    for (size_t i = 0; i == 0 || i < reply_length(names[0]) || i < reply_length(names[1]); i++) {
        terminal_write(term, INK_FAINT, "%s", i == 0 ? "Findings" : "");
        for (int side = 0; side < 2; side++) {
            const bool is_judged = reply_get(sides[side], "wasted_core_hours") != NULL;

            if (i > 0 && i >= reply_length(names[side]))
                continue;
            go_to_side(term, side);
            if (i < reply_length(names[side]))
                terminal_write(term, INK_WARNING, "%s",
                               json_object_get_string(reply_at(names[side], i)));
            else
                terminal_write(term, is_judged ? INK_GOOD : INK_PLAIN,
                               is_judged ? "none" : "not checked");
        }
        terminal_end_line(term);
    }
}

void report_comparison(struct terminal *term, json_object *reply)
{
    json_object *const sides[] = {choose_attempt(reply),
                                  choose_attempt(reply_get(reply, "compare"))};

    print_texts(term, "Job", sides, "id", INK_BOLD);
    print_texts(term, "Name", sides, "name", INK_PLAIN);
    print_texts(term, "State", sides, "state", INK_PLAIN);
    print_row(term, "Nodes", sides, "nodes", quantity_number);
    print_row(term, "CPUs", sides, "cpus", quantity_number);
    print_row(term, "GPUs", sides, "gpus", quantity_number);
    print_row(term, "Time", sides, "elapsed_seconds", quantity_seconds);
    print_row(term, "Core-hours", sides, "core_seconds", format_hours);
    /* In the table's order, except that ipc comes before its neighbour vector_pct. */
    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++)
        print_metric(term, metric + (metric->stat == JOB_VECTOR_PCT) - (metric->stat == JOB_IPC),
                     sides);
    print_row(term, "Coverage", sides, "coverage_pct", quantity_percent);
    print_findings(term, sides);
}
