/* gridlog doctor: prints the health report in the form of a Nagios plugin. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/health/health.h"
#include "lib/base/text.h"
#include "query/cli/table.h"

/* Of one check, unless --all is given. */
#define SHOWN_PROBLEMS 10

static const struct flag flags[] = {
    {.name = "all", .help = "print every problem and host, and the missing ranges"},
    {0},
};

static const struct table_column host_columns[] = {
    {"cluster", "CLUSTER", LOOK_TEXT},
    {"host_id", "HOST", LOOK_ID},
    {"state", "STATE", LOOK_TEXT},
    {"expected", "EXPECTED", LOOK_NUMBER},
    {"received", "RECEIVED", LOOK_NUMBER},
    {"missing", "MISSING", LOOK_NUMBER},
    {"dropped", "DROPPED", LOOK_NUMBER},
    {"last_heard", NULL, LOOK_TIME},
    {"silent_seconds", "HEARD-AGO", LOOK_SECONDS},
    {"lag_seconds", "LAG", LOOK_SECONDS},
    {"skew_seconds", "SKEW-SECS", LOOK_NUMBER},
};

static const struct table_column hole_columns[] = {
    {"host_id", "HOST", LOOK_TEXT},      {"stream", "STREAM", LOOK_ID},
    {"first_seq", "FIRST", LOOK_NUMBER}, {"last_seq", "LAST", LOOK_NUMBER},
    {"lines", "MISSING", LOOK_NUMBER},   {"after", "AFTER", LOOK_TIME},
    {"before", "BEFORE", LOOK_TIME},
};

static json_object *run(struct invocation *invocation, struct error *error)
{
    json_object *reply = command_read(invocation, &api_doctor, error);

    if (invocation->format == FORMAT_TABLE && reply == NULL)
        puts("GRIDLOG UNKNOWN: the check could not be made");
    else if (invocation->format == FORMAT_TABLE &&
             request_text(&invocation->request, "all") != NULL)
        reply_put(reply, "all", json_object_new_boolean(true));
    return reply;
}

/* Nagios takes whatever follows a bar for performance data. */
static void print_text(const char *text)
{
    char *escaped = format_escape(text);

    for (const char *next = escaped; *next != '\0'; next++) {
        if (*next == '|')
            fputs("\\x7c", stdout);
        else
            putchar(*next);
    }
    free(escaped);
}

static void print_upper(const char *word)
{
    while (*word != '\0')
        putchar(toupper((unsigned char)*word++));
}

static int64_t count_equal(json_object *array, const char *key, const char *text)
{
    int64_t count = 0;

    for (size_t i = 0; i < reply_length(array); i++)
        count += strcmp(reply_get_text(reply_at(array, i), key), text) == 0;
    return count;
}

static void print_headline(json_object *reply)
{
    json_object *totals = reply_get(reply, "totals");
    json_object *problems = reply_get(reply, "problems");
    const int64_t count =
        (int64_t)reply_length(problems) - count_equal(problems, "severity", "note");
    const int64_t heard = reply_get_number(totals, "heard");
    const int64_t silent = reply_get_number(totals, "silent");
    const int64_t missing = reply_get_number(totals, "missing");

    fputs("GRIDLOG ", stdout);
    print_upper(reply_get_text(reply, "status"));
    printf(": %" PRId64 " problem%s; %" PRId64 " host%s heard, %" PRId64 " silent; %" PRId64
           " of %" PRId64 " lines missing",
           count, count == 1 ? "" : "s", heard, heard == 1 ? "" : "s", silent, missing,
           reply_get_number(totals, "expected"));
    printf(" | heard=%" PRId64 " silent=%" PRId64 " missing=%" PRId64 " rejected=%" PRId64 "\n",
           heard, silent, missing, reply_get_number(totals, "rejected"));
}

static void print_problem(json_object *problem)
{
    putchar('\n');
    print_upper(reply_get_text(problem, "severity"));
    if (reply_get(problem, "hosts") != NULL) {
        putchar(' ');
        print_text(reply_get_text(problem, "hosts"));
        fputs(" of ", stdout);
        print_text(reply_get_text(problem, "cluster"));
    }
    fputs(": ", stdout);
    print_text(reply_get_text(problem, "text"));
    fputs("\n  ", stdout);
    print_text(reply_get_text(problem, "remedy"));
    putchar('\n');
}

static void print_problems(json_object *problems, bool prints_all)
{
    json_object *shown = reply_object(); /* how many, by check */
    size_t left_out = 0;

    for (size_t i = 0; i < reply_length(problems); i++) {
        json_object *problem = reply_at(problems, i);
        const char *check = reply_get_text(problem, "check");
        const int64_t count = number_max(reply_get_number(shown, check), 0);

        reply_put(shown, check, reply_number(count + 1));
        if (prints_all || count < SHOWN_PROBLEMS)
            print_problem(problem);
        else
            left_out++;
    }
    if (left_out > 0)
        printf("\n%zu more of these kinds are left out; --all prints them.\n", left_out);
    json_object_put(shown);
}

static void print_table(json_object *rows, const struct table_column *columns, size_t count)
{
    if (reply_length(rows) > 0) {
        putchar('\n');
        table_print_objects(FORMAT_TABLE, rows, columns, count);
    }
}

static void print_examples(json_object *rejected)
{
    for (size_t i = 0; i < reply_length(rejected); i++) {
        json_object *group = reply_at(rejected, i);

        fputs("\nSet aside: ", stdout);
        print_text(reply_get_text(group, "reason"));
        fputs("\n  ", stdout);
        print_text(reply_get_text(group, "example"));
        putchar('\n');
    }
}

static void show(json_object *reply, enum format format)
{
    json_object *hosts = reply_get(reply, "hosts");
    json_object *holes = reply_get(reply, "missing");
    const bool prints_all = reply_get(reply, "all") != NULL;

    if (format == FORMAT_CSV) {
        table_print_objects(format, hosts, host_columns, COUNT_OF(host_columns));
        return;
    }
    print_headline(reply);
    print_problems(reply_get(reply, "problems"), prints_all);
    if (prints_all) {
        print_table(hosts, host_columns, COUNT_OF(host_columns));
        print_table(holes, hole_columns, COUNT_OF(hole_columns));
        if (reply_get_number(reply, "missing_ranges") > (int64_t)reply_length(holes))
            printf("These are %zu of %s ranges; --hosts chooses, and --limit 0 lists all.\n",
                   reply_length(holes), reply_get_text(reply, "missing_ranges"));
        print_examples(reply_get(reply, "rejected"));
    }
}

static int exit_status(json_object *reply)
{
    const char *name = text_or_empty(reply_get_text(reply, "status"));
    int status = SEVERITY_OK;

    while (status < SEVERITY_UNKNOWN && strcmp(name, health_status_names[status]) != 0)
        status++;
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Whether the pipeline is whole, and what to do if not",
    .flags = flags,
    .read = &api_doctor,
    .reports_config_faults = true,
    .run = run,
    .show = show,
    .exit_status = exit_status,
};
