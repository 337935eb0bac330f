/* `gridlog jobs`: its flags, and the printing of the list. */
#include <stdio.h>

#include "lib/base/log.h"
#include "query/cli/commands/results.h"

static const struct flag flags[] = {
    {.name = "user", .value = "NAME", .help = "only this user's"},
    {.name = "account", .value = "NAME", .help = "only this account's"},
    {.name = "name", .value = "PATTERN", .help = "only those so named, as in 'md-*'"},
    {.name = "state", .value = "LIST", .help = "only in these states, as in failed,timeout"},
    {.name = "start", .value = "TIME", .help = "only those that had not ended before this"},
    {.name = "end", .value = "TIME", .help = "only those submitted before this"},
    {.name = "hosts", .value = "LIST", .help = "only those that ran on one of these hosts"},
    {.name = "finding", .value = "LIST", .help = "only with one of these findings, or with any"},
    {.name = "sort",
     .value = "KEY",
     .help = "submitted, started, ended, elapsed, cpus, core_seconds, id, efficiency or waste"},
    {.name = "reverse", .help = "least or oldest first"},
    {.name = "limit", .value = "N", .help = "at most this many: 100 by default, 0 for all"},
    {0},
};

static void show(json_object *reply, enum format format)
{
    json_object *jobs = reply_get(reply, "jobs");

    results_mark_claims(jobs, format);
    if (format == FORMAT_TABLE && reply_length(jobs) == 0)
        puts("No job matches.");
    else
        results_print(format, jobs);
    if (json_object_get_boolean(reply_get(reply, "has_more")) && fflush(stdout) == 0)
        log_say("more than these %zu match; --limit 0 lists them all", reply_length(jobs));
}

const struct command command_jobs = {
    .name = "jobs",
    .summary = "A list of jobs, newest first",
    .flags = flags,
    .read = read_jobs,
    .show = show,
};
