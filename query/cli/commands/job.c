/* `gridlog job`: its flags, and the choice of report to print. */
#include "query/cli/job_rows.h"
#include "query/cli/own_job.h"
#include "query/cli/report/report.h"

static int compare_attempts(const void *left, const void *right)
{
    json_object *a = *(json_object *const *)left;
    json_object *b = *(json_object *const *)right;
    const int order =
        number_compare(reply_get_number(a, "het_offset"), reply_get_number(b, "het_offset"));

    return order != 0 ? order
                      : number_compare(reply_as_time(reply_get(a, "submitted")),
                                       reply_as_time(reply_get(b, "submitted")));
}

/* A report for each component of a heterogeneous job; any other job has one. */
static void print_components(struct terminal *terminal, json_object *attempts)
{
    const size_t count = reply_length(attempts);

    json_object_array_sort(attempts, compare_attempts);
    for (size_t first = 0, i = 0; i < count; i++) {
        if (i + 1 < count && reply_get_number(reply_at(attempts, i), "het_offset") ==
                                 reply_get_number(reply_at(attempts, i + 1), "het_offset"))
            continue;
        if (first > 0)
            terminal_end_line(terminal);
        report_attempts(terminal, attempts, first, report_find_chosen(attempts, first, i));
        first = i + 1;
    }
}

static void print_rows(json_object *attempts, json_object *compared, enum format format)
{
    for (size_t i = 0; i < reply_length(compared); i++)
        reply_append(attempts, json_object_get(reply_at(compared, i)));
    if (json_object_object_get_ex(reply_at(attempts, 0), "series", NULL))
        report_series(attempts, format);
    else if (format == FORMAT_CSV &&
             json_object_object_get_ex(reply_at(attempts, 0), "detail", NULL))
        report_detail_csv(attempts);
    else
        job_rows_print(format, attempts, NULL);
}

/* For a summary of several attempts, which has no tables of its own. */
static void print_details(struct terminal *terminal, json_object *attempts)
{
    for (size_t i = 0; i < reply_length(attempts); i++) {
        json_object *attempt = reply_at(attempts, i);

        if (reply_get(attempt, "detail") == NULL)
            continue;
        terminal_end_line(terminal);
        terminal_write(terminal, INK_BOLD, "Job %s, started %s",
                       terminal_text(attempt, "id", 60).text,
                       format_member(attempt, "started", LOOK_TIME).text);
        terminal_end_line(terminal);
        report_detail(terminal, attempt);
    }
}

static void show(json_object *reply, enum format format)
{
    json_object *attempts = reply_get(reply, "attempts");
    struct terminal terminal = terminal_take();

    job_rows_mark_claims(attempts, format);
    if (format == FORMAT_CSV || json_object_object_get_ex(reply_at(attempts, 0), "series", NULL) ||
        (reply_get(reply, "array") == NULL &&
         reply_get_number(reply, "attempt_count") > (int64_t)reply_length(attempts))) {
        print_rows(attempts, reply_get(reply_get(reply, "compare"), "attempts"), format);
        if (format == FORMAT_TABLE)
            print_details(&terminal, attempts);
        if (format == FORMAT_TABLE && reply_get(reply, "next_offset") != NULL)
            printf("More tasks follow from --offset %s.\n", reply_get_text(reply, "next_offset"));
        return;
    }
    if (reply_get(reply, "compare") != NULL)
        report_comparison(&terminal, reply);
    else if (reply_get(reply, "array") != NULL)
        report_array(&terminal, reply);
    else
        print_components(&terminal, attempts);
    if (reply_get(reply, "compare") != NULL || reply_get(reply, "array") != NULL) {
        print_details(&terminal, attempts);
        print_details(&terminal, reply_get(reply_get(reply, "compare"), "attempts"));
    }
    if (reply_get(reply, "earlier_use") != NULL) {
        terminal_flow(&terminal, INK_FAINT, 0,
                      "Another job had this id at %s; --submitted with that time shows it.",
                      format_member(reply, "earlier_use", LOOK_TIME).text);
        terminal_end_line(&terminal);
    }
}

const struct command command_job = {
    .name = "job",
    .summary = "One job's report: what it used, what it wasted, what to change",
    .operand = "ID",
    .takes_many = true,
    .read = &api_job,
    .complete = job_rows_ask_for_all,
    .settings = "findings",
    .run_in_job = own_job_read,
    .show = show,
};
