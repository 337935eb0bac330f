/* The terminal report of one job: who ran it and where, its nodes and its steps. */
#include <string.h>

#include "lib/base/text.h"
#include "query/cli/report/report.h"

enum ink report_ink_of_state(const char *state)
{
    const char *name = text_or_empty(state);

    if (strcmp(name, "COMPLETED") == 0)
        return INK_GOOD;
    if (strcmp(name, "RUNNING") == 0 || strcmp(name, "PENDING") == 0)
        return INK_ACCENT;
    return strstr("FAILED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL VANISHED", name) != NULL
               ? INK_BAD
               : INK_WARNING;
}

void report_label(struct terminal *term, const char *label)
{
    terminal_write(term, INK_FAINT, "%s", label);
    terminal_tab(term, REPORT_INDENT);
}

static void print_title(struct terminal *term, json_object *attempt)
{
    const char *state = reply_get_text(attempt, "state");

    terminal_write(term, INK_BOLD, "%s %s", reply_get(attempt, "job") != NULL ? "Job" : "Task",
                   terminal_text(attempt, "id", 60).text);
    if (*text_or_empty(reply_get_text(attempt, "name")) != '\0')
        terminal_write(term, INK_BOLD, "  %s", terminal_text(attempt, "name", 40).text);
    if (state == NULL)
        terminal_write(term, INK_PLAIN, " is known only from its nodes");
    else
        terminal_write(term, report_ink_of_state(state), "  %s", state);
    if (json_object_get_boolean(reply_get(attempt, "as_ended")))
        terminal_flow(term, INK_PLAIN, 0, ", judged as if it ended now");
    if (reply_get(attempt, "cause") != NULL)
        terminal_flow(term, INK_PLAIN, 0, ", %s", terminal_text(attempt, "cause", 80).text);
    terminal_end_line(term);
}

static void print_resources(struct terminal *term, json_object *attempt, const char *const keys[4])
{
    const char *separator = "";

    for (int i = 0; i < 4; i++) {
        static const char *const nouns[] = {"node", "CPU", "GPU", NULL};
        const double amount = reply_get_real(attempt, keys[i]);

        if (amount > 0) {
            terminal_write(term, INK_PLAIN, "%s%s", separator,
                           nouns[i] != NULL ? quantity_count(amount, nouns[i]).text
                                            : quantity_bytes(amount).text);
            separator = ", ";
        }
    }
    if (*separator == '\0')
        terminal_write(term, INK_PLAIN, "-");
}

static void print_owner(struct terminal *term, json_object *attempt)
{
    static const char *const keys[] = {"account", "partition"};

    report_label(term, "Owner");
    terminal_write(term, INK_PLAIN, "%s", terminal_text(attempt, "user", 32).text);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (*text_or_empty(reply_get_text(attempt, keys[i])) != '\0')
            terminal_flow(term, INK_PLAIN, REPORT_INDENT, ", %s %s", keys[i],
                          terminal_text(attempt, keys[i], 80).text);
    }
    terminal_end_line(term);
}

static void print_application(struct terminal *term, json_object *attempt)
{
    const char *application = reply_get_text(attempt, "application");

    if (application == NULL)
        return;
    report_label(term, "Ran");
    terminal_write(term, INK_PLAIN, "%s", terminal_text(attempt, "application", 48).text);
    if (strcmp(application, text_or_empty(reply_get_text(attempt, "command"))) != 0)
        terminal_flow(term, INK_PLAIN, REPORT_INDENT, " (%s)",
                      terminal_text(attempt, "command", 24).text);
    terminal_end_line(term);
}

static void print_request(struct terminal *term, json_object *attempt)
{
    report_label(term, "Asked");
    print_resources(term, attempt,
                    (const char *const[]){"req_nodes", "req_cpus", "req_gpus", "req_mem_bytes"});
    terminal_write(term, INK_PLAIN, "; time limit %s", report_limit(attempt).text);
    terminal_end_line(term);
    report_label(term, "Queued");
    terminal_write(term, INK_PLAIN, "%s %s; it has not started",
                   format_member(attempt, "submitted", LOOK_TIME).text,
                   format_zone(reply_get(attempt, "submitted")).text);
    terminal_end_line(term);
}

static void print_run(struct terminal *term, json_object *attempt)
{
    const int64_t started = reply_as_time(reply_get(attempt, "started"));
    const int64_t submitted = reply_as_time(reply_get(attempt, "submitted"));

    if (reply_get(attempt, "state") != NULL) {
        report_label(term, "Held");
        print_resources(term, attempt, (const char *const[]){"nodes", "cpus", "gpus", "mem_bytes"});
        if (reply_get(attempt, "node_list") != NULL)
            terminal_write(
                term, INK_PLAIN, " on %s",
                terminal_text(attempt, "node_list", (int)fmax(term->width - term->column - 4, 12))
                    .text);
        terminal_end_line(term);
    }
    report_label(term, "Started");
    terminal_write(term, INK_PLAIN, "%s %s", format_member(attempt, "started", LOOK_TIME).text,
                   format_zone(reply_get(attempt, "started")).text);
    if (submitted != ABSENT && started > submitted)
        terminal_write(term, INK_PLAIN, ", after %s in the queue",
                       quantity_seconds((double)(started - submitted) / 1000).text);
    if (reply_get_real(attempt, "suspended_seconds") > 0)
        terminal_flow(term, INK_PLAIN, REPORT_INDENT, "; suspended for %s, which is not counted",
                      quantity_seconds(round(reply_get_real(attempt, "suspended_seconds"))).text);
    terminal_end_line(term);
}

static const struct spread {
    const char *key;
    const char *name;
    quantity_format *format;
} spreads[] = {{"cpu_pct", "CPU", quantity_percent},
               {"gpu_busy_pct", "GPU", quantity_percent},
               {"gflops", "GFLOP/s", quantity_number},
               {"peak_used_bytes", "memory", quantity_bytes}};

/* From 0 for nodes that are alike to 1; NAN for fewer than two. */
static double unevenness(json_object *attempt, const struct spread *spread)
{
    json_object *figure = report_figure(attempt, spread->key);
    const double least = reply_get_real(reply_get(figure, "least"), "value");
    const double greatest = reply_get_real(reply_get(figure, "greatest"), "value");

    return reply_get_number(figure, "nodes") < 2 ? NAN : greatest > 0 ? 1 - least / greatest : 0;
}

/* Prints the figures in which the nodes differ most. */
static void print_spread(struct terminal *term, json_object *attempt, size_t most)
{
    size_t shown = 0;

    for (const struct spread *each = spreads; each < spreads + COUNT_OF(spreads); each++) {
        json_object *least = reply_get(report_figure(attempt, each->key), "least");
        json_object *greatest = reply_get(report_figure(attempt, each->key), "greatest");
        const struct quantity from = each->format(reply_get_real(least, "value"));
        const struct quantity to = each->format(reply_get_real(greatest, "value"));
        size_t ahead = 0;

        for (size_t i = 0; i < COUNT_OF(spreads); i++)
            ahead += unevenness(attempt, &spreads[i]) > unevenness(attempt, each);
        if (isnan(unevenness(attempt, each)) || ahead >= most || shown == most)
            continue;
        report_label(term, shown++ == 0 ? "By node" : "");
        terminal_write(term, INK_PLAIN, "%-8s", each->name);
        if (strcmp(from.text, to.text) == 0)
            terminal_write(term, INK_PLAIN, "%s on each", from.text);
        else
            terminal_write(term, INK_PLAIN, "%s on %s to %s on %s", from.text,
                           terminal_text(least, "host_id", 18).text, to.text,
                           terminal_text(greatest, "host_id", 18).text);
        terminal_end_line(term);
    }
}

/* Whether the step is among the `most` that took the most CPU time. */
static bool is_among_greatest(json_object *steps, size_t index, size_t most)
{
    const double own = fmax(reply_get_real(reply_at(steps, index), "cpu_seconds"), 0);
    size_t ahead = 0;

    for (size_t i = 0; i < reply_length(steps) && ahead < most; i++) {
        const double other = fmax(reply_get_real(reply_at(steps, i), "cpu_seconds"), 0);

        ahead += other > own || (other == own && i < index);
    }
    return ahead < most;
}

static void print_steps(struct terminal *term, json_object *steps, size_t most)
{
    const size_t count = reply_length(steps);
    size_t shown = 0;

    for (size_t i = 0; i < count && shown < most; i++) {
        json_object *step = reply_at(steps, i);

        if (!is_among_greatest(steps, i, most))
            continue;
        report_label(term, shown++ == 0 ? "Steps" : "");
        terminal_write(term, INK_PLAIN, "%-7s %s: %s on %s, CPU time %s",
                       terminal_text(step, "step", 16).text,
                       terminal_text(step, "command", 16).text,
                       quantity_seconds(reply_get_real(step, "elapsed_seconds")).text,
                       quantity_count(reply_get_real(step, "nodes"), "node").text,
                       quantity_seconds(reply_get_real(step, "cpu_seconds")).text);
        if (reply_get_number(step, "failed") == 1)
            terminal_flow(term, INK_BAD, REPORT_INDENT, ", failed");
        if (shown == most && count > most)
            terminal_flow(term, INK_FAINT, REPORT_INDENT, " (+%zu smaller)", count - most);
        terminal_end_line(term);
    }
}

static void print_earlier(struct terminal *term, json_object *attempt, bool is_first)
{
    const char *state = reply_get_text(attempt, "state");

    report_label(term, is_first ? "Earlier" : "");
    terminal_write(term, report_ink_of_state(state), "%s", state);
    if (reply_get(attempt, "started") != NULL)
        terminal_write(term, INK_PLAIN, " after %s from %.16s on %s",
                       quantity_seconds(reply_get_real(attempt, "elapsed_seconds")).text,
                       format_member(attempt, "started", LOOK_TIME).text,
                       terminal_text(attempt, "node_list", 16).text);
    if (reply_get(attempt, "cpu_pct") != NULL)
        terminal_flow(term, INK_PLAIN, REPORT_INDENT, ", CPU %s",
                      quantity_percent(reply_get_real(attempt, "cpu_pct")).text);
    for (size_t i = 0; i < reply_length(reply_get(attempt, "findings")); i++)
        terminal_flow(term, INK_WARNING, REPORT_INDENT, "; %s",
                      reply_get_text(reply_at(reply_get(attempt, "findings"), i), "title"));
    terminal_end_line(term);
}

static void print_coverage(struct terminal *term, json_object *attempt)
{
    json_object *measured = reply_get(attempt, "measured");
    const double coverage = reply_get_real(attempt, "coverage_pct");
    const double hours = reply_get_real(attempt, "core_seconds") / 3600;

    report_label(term, "Coverage");
    if (measured == NULL)
        terminal_write(term, INK_PLAIN, "no node has measured %s", hours > 0 ? "its " : "it");
    else
        terminal_write(term, coverage < 75 ? INK_WARNING : INK_PLAIN, "%s%%%s",
                       quantity_number(coverage).text, hours > 0 ? " of " : "");
    if (hours > 0)
        terminal_write(term, INK_PLAIN, "%s", quantity_hours(hours, "core").text);
    if (json_object_get_boolean(reply_get(measured, "past_now")))
        terminal_flow(term, INK_PLAIN, REPORT_INDENT, "; its figures include lines after --now");
    else if (json_object_get_boolean(reply_get(measured, "tail_missing")) &&
             (reply_get(attempt, "ended") != NULL ||
              json_object_get_boolean(reply_get(attempt, "as_ended"))))
        terminal_flow(term, INK_PLAIN, REPORT_INDENT,
                      "; the tail after its last sample is missing");
    terminal_end_line(term);
}

size_t report_find_chosen(json_object *attempts, size_t first, size_t last)
{
    for (size_t i = first; i < last; i++) {
        if (json_object_get_boolean(reply_get(reply_at(attempts, i), "chosen")))
            return i;
    }
    return last;
}

void report_attempts(struct terminal *term, json_object *attempts, size_t first, size_t last)
{
    json_object *attempt = reply_at(attempts, last);
    const bool has_started = reply_get(attempt, "started") != NULL;
    /* Fewer details if there are findings, so that the report fits a screen. */
    const size_t details = reply_length(reply_get(attempt, "findings")) > 0 ? 1 : 3;

    print_title(term, attempt);
    if (reply_get(attempt, "state") != NULL)
        print_owner(term, attempt);
    print_application(term, attempt);
    if (has_started)
        print_run(term, attempt);
    else
        print_request(term, attempt);
    for (size_t i = first; i < last; i++)
        print_earlier(term, reply_at(attempts, i), i == first);
    if (!has_started)
        return;
    print_coverage(term, attempt);
    report_gauges(term, attempt);
    if (reply_get(attempt, "detail") == NULL) {
        print_spread(term, attempt, details);
        print_steps(term, reply_get(attempt, "step_totals"), details);
    }
    terminal_end_line(term);
    report_findings(term, attempt);
    if (reply_get(attempt, "detail") != NULL)
        report_detail(term, attempt);
}
