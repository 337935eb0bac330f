#include <string.h>

#include "query/cli/report/report.h"

#define MOST_LISTED 5
#define COLUMN_WIDTH 12

static const struct measure {
    const char *key;
    const char *label;
    const char *noun;
    struct quantity (*say)(double);
} measures[] = {
    {"elapsed_seconds", "Time", "time", quantity_seconds},
    {"cpu_pct", "CPU", "CPU use", quantity_percent},
    {"peak_used_bytes", "Memory", "memory", quantity_bytes},
    {"gpu_busy_pct", "GPU", "GPU use", quantity_percent},
    {"gflops", "GFLOP/s", "GFLOP/s", quantity_number},
};

static void print_heading(struct terminal *pen, json_object *reply, json_object *array)
{
    json_object *first = reply_at(reply_get(reply, "attempts"), 0);
    const bool is_slurms = reply_get(first, "job") != NULL;
    const char *separator = "";

    terminal_write(pen, INK_BOLD, "%s %s  ", is_slurms ? "Array" : "Batch",
                   terminal_text(reply, "id", 40).text);
    if (is_slurms && *reply_get_text(first, "name") != '\0')
        terminal_write(pen, INK_BOLD, "%s  ", terminal_text(first, "name", 40).text);
    terminal_write(pen, INK_PLAIN, "%s of %s",
                   quantity_count(reply_get_real(array, "tasks"), "task").text,
                   terminal_text(first, "user", 32).text);
    terminal_end_line(pen);
    report_label(pen, "States");
    json_object_object_foreach (reply_get(array, "states"), state, count) {
        terminal_write(pen, INK_PLAIN, "%s", separator);
        terminal_flow(pen, report_ink_of_state(state), REPORT_INDENT, "%s%s %s",
                      *separator ? " " : "", quantity_number(json_object_get_double(count)).text,
                      state);
        separator = ",";
    }
    terminal_end_line(pen);
    report_label(pen, "Coverage");
    terminal_write(pen, INK_PLAIN, "%s of %s",
                   quantity_percent(reply_get_real(array, "coverage_pct")).text,
                   quantity_count(reply_get_real(array, "core_seconds") / 3600, "core-hour").text);
    terminal_end_line(pen);
}

static json_object *list_values(json_object *attempts, const struct measure *measure)
{
    json_object *values = reply_array();

    for (size_t i = 0; i < reply_length(attempts); i++) {
        json_object *attempt = reply_at(attempts, i);
        json_object *figure = reply_get(reply_get(attempt, "figures"), measure->key);

        if (reply_get(attempt, "started") != NULL)
            reply_append(values,
                         json_object_get(figure != NULL ? reply_get(figure, "value")
                                                        : reply_get(attempt, measure->key)));
    }
    return values;
}

static void print_spreads(struct terminal *pen, json_object *attempts, json_object *spreads)
{
    static const char *const keys[] = {"least", "median", "greatest"};

    terminal_write(pen, INK_FAINT, "%*s%*s%*s   by task", REPORT_INDENT + COLUMN_WIDTH, keys[0],
                   COLUMN_WIDTH, keys[1], COLUMN_WIDTH, keys[2]);
    terminal_end_line(pen);
    for (const struct measure *each = measures; each < measures + COUNT_OF(measures); each++) {
        json_object *spread = reply_get(spreads, each->key);

        if (spread == NULL)
            continue;
        terminal_write(pen, INK_BOLD, "%-*s", REPORT_INDENT, each->label);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            terminal_write(pen, INK_PLAIN, "%*s", COLUMN_WIDTH,
                           each->say(reply_get_real(spread, keys[i])).text);

        json_object *values = list_values(attempts, each);
        terminal_write(pen, INK_PLAIN, "   ");
        terminal_sparkline(
            pen, values, each->say == quantity_percent ? 100 : 0,
            (int)number_min((int64_t)reply_length(values), pen->width - pen->column));
        json_object_put(values);
        terminal_end_line(pen);
    }
}

static void print_rest(struct terminal *pen, int64_t count)
{
    if (count > MOST_LISTED)
        terminal_flow(pen, INK_FAINT, REPORT_INDENT, " and %s more",
                      quantity_number((double)count - MOST_LISTED).text);
}

static void print_outliers(struct terminal *pen, json_object *array)
{
    json_object *outliers = reply_get(array, "outliers");
    json_object *failed = reply_get(array, "failed");

    for (size_t i = 0; i < reply_length(outliers) && i < MOST_LISTED; i++) {
        json_object *outlier = reply_at(outliers, i);
        const struct measure *measure = measures;

        while (measure < measures + COUNT_OF(measures) - 1 &&
               strcmp(measure->key, reply_get_text(outlier, "measure")) != 0)
            measure++;
        report_label(pen, i == 0 ? "Outliers" : "");
        terminal_write(pen, INK_WARNING, "%s", terminal_text(outlier, "id", 32).text);
        terminal_write(pen, INK_PLAIN, "  %s %s, against %s", measure->noun,
                       measure->say(reply_get_real(outlier, "value")).text,
                       measure->say(reply_get_real(outlier, "median")).text);
        if (i + 1 == MOST_LISTED)
            print_rest(pen, reply_get_number(array, "outlier_count"));
        terminal_end_line(pen);
    }
    if (reply_length(failed) == 0)
        return;
    terminal_write(pen, INK_FAINT, "%-*s", REPORT_INDENT - 1, "Failed");
    for (size_t i = 0; i < reply_length(failed) && i < MOST_LISTED; i++)
        terminal_flow(pen, INK_BAD, REPORT_INDENT, " %s",
                      format_value(reply_at(failed, i), LOOK_TEXT).text);
    print_rest(pen, (int64_t)reply_length(failed));
    terminal_end_line(pen);
}

void report_array(struct terminal *pen, json_object *reply)
{
    json_object *array = reply_get(reply, "array");

    print_heading(pen, reply, array);
    if (!(reply_get_real(array, "coverage_pct") >= 0))
        return;
    terminal_end_line(pen);
    print_spreads(pen, reply_get(reply, "attempts"), reply_get(array, "spreads"));
    print_outliers(pen, array);
    terminal_end_line(pen);
    report_findings(pen, array);
}
