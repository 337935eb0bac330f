/* The findings of a job or an array in the terminal report. */
#include <string.h>

#include "lib/base/text.h"
#include "query/cli/report/report.h"

#define INDENT 2

/* Past this many checks that share a reason, they are not named. */
#define MOST_NAMED 7

/* A job that only accounting knows has many, which all come to that. */
#define MOST_REASONS 2

static void print_impact(struct terminal *term, json_object *finding)
{
    const double core_hours = reply_get_real(finding, "core_hours");
    const double gpu_hours = reply_get_real(finding, "gpu_hours");
    const bool has_cores = core_hours > 0 || !(gpu_hours > 0);

    terminal_write(term, INK_PLAIN, ":");
    if (has_cores)
        terminal_flow(term, INK_PLAIN, INDENT, " %s", quantity_hours(core_hours, "core").text);
    if (gpu_hours > 0)
        terminal_flow(term, INK_PLAIN, INDENT, "%s %s", has_cores ? " and" : "",
                      quantity_hours(gpu_hours, "GPU").text);
    terminal_flow(term, INK_PLAIN, INDENT, " %s", reply_get_text(finding, "stake"));
}

static void print_removals(struct terminal *term, json_object *options)
{
    if (reply_length(options) == 0)
        return;
    terminal_tab(term, INDENT);
    terminal_write(term, INK_PLAIN, "Remove from the script:");
    for (size_t i = 0; i < reply_length(options); i++)
        terminal_flow(term, INK_GOOD, INDENT, " %s",
                      format_value(reply_at(options, i), LOOK_TEXT).text);
    terminal_end_line(term);
}

static void print_finding(struct terminal *term, json_object *finding)
{
    const enum ink ink =
        strcmp(reply_get_text(finding, "stake"), "wasted") == 0 ? INK_BAD : INK_WARNING;
    json_object *lines = reply_get(finding, "sbatch");

    terminal_write(term, ink, "%s ", terminal_pick(term, "▲", "!"));
    terminal_write(term, INK_BOLD, "%s", reply_get_text(finding, "title"));
    if (reply_get(finding, "tasks") != NULL)
        terminal_write(term, INK_PLAIN, " in %s",
                       quantity_count(reply_get_real(finding, "tasks"), "task").text);
    print_impact(term, finding);
    terminal_end_line(term);
    terminal_tab(term, INDENT);
    if (reply_get(finding, "id") != NULL)
        terminal_write(term, INK_PLAIN, "%s: ", terminal_text(finding, "id", 40).text);
    terminal_flow(term, INK_PLAIN, INDENT, "%s %s",
                  format_member(finding, "evidence", LOOK_TEXT).text,
                  format_member(finding, "advice", LOOK_TEXT).text);
    terminal_end_line(term);
    for (size_t i = 0; i < reply_length(lines); i++) {
        const struct formatted line = format_value(reply_at(lines, i), LOOK_TEXT);

        if (i > 0 && term->column + (int)(strlen(line.text) - strlen("#SBATCH")) > term->width)
            terminal_end_line(term);

        const size_t skipped = term->column > 0 ? strlen("#SBATCH ") : 0;
        terminal_tab(term, skipped > 0 ? 0 : INDENT);
        terminal_write(term, INK_GOOD, "%s", line.text + skipped);
    }
    if (reply_length(lines) > 0)
        terminal_end_line(term);
    print_removals(term, reply_get(finding, "remove"));
}

static size_t count_reason(json_object *unchecked, const char *reason, size_t end)
{
    size_t count = 0;

    for (size_t i = 0; i < end; i++)
        count += strcmp(reply_get_text(reply_at(unchecked, i), "reason"), reason) == 0;
    return count;
}

static void print_reason(struct terminal *term, json_object *unchecked, const char *reason,
                         bool is_judged)
{
    const size_t count = count_reason(unchecked, reason, reply_length(unchecked));
    size_t named = 0;

    if (count > MOST_NAMED) {
        terminal_flow(term, INK_FAINT, 0, " %s (%s)",
                      is_judged ? "the rest of its use" : "its use of what it held", reason);
        return;
    }
    for (size_t i = 0; i < reply_length(unchecked) && named < count; i++) {
        struct formatted name = format_member(reply_at(unchecked, i), "name", LOOK_TEXT);

        if (strcmp(reply_get_text(reply_at(unchecked, i), "reason"), reason) != 0)
            continue;
        for (char *letter = name.text; (letter = strchr(letter, '_')) != NULL;)
            *letter = ' ';
        terminal_flow(term, INK_FAINT, 0, " %s%s", name.text, ++named < count ? "," : "");
    }
    terminal_flow(term, INK_FAINT, 0, " (%s)", reason);
}

static bool is_new_reason(json_object *unchecked, size_t index)
{
    return count_reason(unchecked, reply_get_text(reply_at(unchecked, index), "reason"), index) ==
           0;
}

static size_t count_reasons(json_object *unchecked)
{
    size_t count = 0;

    for (size_t i = 0; i < reply_length(unchecked); i++)
        count += is_new_reason(unchecked, i);
    return count;
}

static void print_unchecked(struct terminal *term, json_object *unchecked, bool is_judged)
{
    for (size_t i = 0; i < reply_length(unchecked); i++) {
        if (!is_new_reason(unchecked, i))
            continue;
        terminal_write(term, INK_FAINT, "%s", i == 0 ? "Not checked:" : ";");
        print_reason(term, unchecked, reply_get_text(reply_at(unchecked, i), "reason"), is_judged);
    }
}

void report_findings(struct terminal *term, json_object *entry)
{
    json_object *findings = reply_get(entry, "findings");
    json_object *unchecked = reply_get(entry, "unchecked");
    const bool is_judged = reply_get(entry, "wasted_core_hours") != NULL;

    for (size_t i = 0; i < reply_length(findings); i++)
        print_finding(term, reply_at(findings, i));
    if (reply_length(findings) == 0 && (is_judged || reply_length(unchecked) == 0))
        terminal_write(term, INK_GOOD, "Nothing was found.%s",
                       reply_length(unchecked) > 0 ? " " : "");
    if (strcmp(text_or_empty(reply_get_text(entry, "known_from")), "accounting") == 0 &&
        count_reasons(unchecked) > MOST_REASONS)
        terminal_flow(term, INK_FAINT, 0,
                      "Not checked: what accounting cannot tell; --json lists it.");
    else
        print_unchecked(term, unchecked, is_judged);
    if (term->column > 0)
        terminal_end_line(term);
}
