/* The terminal report of a job array, or of a batch of wrapped tasks. */
#include <string.h>

#include "query/cli/report/report.h"

#define MOST_LISTED 5
#define COLUMN_WIDTH 12

static const struct measure {
    const char *key;
    const char *label;
    const char *noun;
    quantity_format *format;
} measures[] = {
    {"elapsed_seconds", "Time", "time", quantity_seconds},
    {"cpu_pct", "CPU", "CPU use", quantity_percent},
    {"peak_used_bytes", "Memory", "memory", quantity_bytes},
    {"gpu_busy_pct", "GPU", "GPU use", quantity_percent},
    {"gflops", "GFLOP/s", "GFLOP/s", quantity_number},
};

static void print_heading(struct terminal *term, json_object *reply, json_object *array)
{
    json_object *first = reply_at(reply_get(reply, "attempts"), 0);
    const bool is_slurm_job = reply_get(first, "job") != NULL;
    const char *separator = "";

    terminal_write(term, INK_BOLD, "%s %s  ", is_slurm_job ? "Array" : "Batch",
                   terminal_text(reply, "id", 40).text);
    if (is_slurm_job && *reply_get_text(first, "name") != '\0')
        terminal_write(term, INK_BOLD, "%s  ", terminal_text(first, "name", 40).text);
    terminal_write(term, INK_PLAIN, "%s of %s",
                   quantity_count(reply_get_real(array, "tasks"), "task").text,
                   terminal_text(first, "user", 32).text);
    terminal_end_line(term);
    report_label(term, "States");
    json_object_object_foreach (reply_get(array, "states"), state, count) {
        terminal_write(term, INK_PLAIN, "%s", separator);
        terminal_flow(term, report_ink_of_state(state), REPORT_INDENT, "%s%s %s",
                      *separator ? " " : "", quantity_number(json_object_get_double(count)).text,
                      state);
        separator = ",";
    }
    terminal_end_line(term);
    report_label(term, "Coverage");
    terminal_write(term, INK_PLAIN, "%s of %s",
                   quantity_percent(reply_get_real(array, "coverage_pct")).text,
                   quantity_hours(reply_get_real(array, "core_seconds") / 3600, "core").text);
    terminal_end_line(term);
}

static void print_spreads(struct terminal *term, json_object *spreads)
{
    static const char *const keys[] = {"least", "median", "greatest"};

    terminal_write(term, INK_FAINT, "%*s%*s%*s   by task", REPORT_INDENT + COLUMN_WIDTH, keys[0],
                   COLUMN_WIDTH, keys[1], COLUMN_WIDTH, keys[2]);
    terminal_write(term, INK_FAINT, "%s", terminal_sparkline_key(term));
    terminal_end_line(term);
    for (const struct measure *each = measures; each < measures + COUNT_OF(measures); each++) {
        json_object *spread = reply_get(spreads, each->key);

        if (spread == NULL)
            continue;
        terminal_write(term, INK_BOLD, "%-*s", REPORT_INDENT, each->label);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            terminal_write(term, INK_PLAIN, "%*s", COLUMN_WIDTH,
                           each->format(reply_get_real(spread, keys[i])).text);

        json_object *values = reply_get(spread, "by_task");
        terminal_write(term, INK_PLAIN, "   ");
        terminal_sparkline(
            term, values, each->format == quantity_percent ? 100 : 0,
            (int)number_min((int64_t)reply_length(values), term->width - term->column));
        terminal_end_line(term);
    }
}

static void print_rest(struct terminal *term, int64_t count)
{
    if (count > MOST_LISTED)
        terminal_flow(term, INK_FAINT, REPORT_INDENT, " and %s more",
                      quantity_number((double)count - MOST_LISTED).text);
}

static void print_outliers(struct terminal *term, json_object *array)
{
    json_object *outliers = reply_get(array, "outliers");
    json_object *failed = reply_get(array, "failed");

    for (size_t i = 0; i < reply_length(outliers) && i < MOST_LISTED; i++) {
        json_object *outlier = reply_at(outliers, i);
        const struct measure *measure = measures;

        while (measure < measures + COUNT_OF(measures) - 1 &&
               strcmp(measure->key, reply_get_text(outlier, "measure")) != 0)
            measure++;
        report_label(term, i == 0 ? "Outliers" : "");
        terminal_write(term, INK_WARNING, "%s", terminal_text(outlier, "id", 32).text);
        terminal_write(term, INK_PLAIN, "  %s %s, against %s", measure->noun,
                       measure->format(reply_get_real(outlier, "value")).text,
                       measure->format(reply_get_real(outlier, "median")).text);
        if (i + 1 == MOST_LISTED)
            print_rest(term, reply_get_number(array, "outlier_count"));
        terminal_end_line(term);
    }
    if (reply_length(failed) == 0)
        return;
    terminal_write(term, INK_FAINT, "%-*s", REPORT_INDENT - 1, "Failed");
    for (size_t i = 0; i < reply_length(failed) && i < MOST_LISTED; i++)
        terminal_flow(term, INK_BAD, REPORT_INDENT, " %s",
                      format_value(reply_at(failed, i), LOOK_TEXT).text);
    print_rest(term, (int64_t)reply_length(failed));
    terminal_end_line(term);
}

void report_array(struct terminal *term, json_object *reply)
{
    json_object *array = reply_get(reply, "array");

    print_heading(term, reply, array);
    if (!(reply_get_real(array, "coverage_pct") >= 0))
        return;
    terminal_end_line(term);
    print_spreads(term, reply_get(array, "spreads"));
    print_outliers(term, array);
    terminal_end_line(term);
    report_findings(term, array);
}
