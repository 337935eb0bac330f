/* `gridlog jobs`: its flags, and the printing of the list. */
#include <stdio.h>

#include "lib/base/log.h"
#include "query/cli/job_rows.h"

static void show(json_object *reply, enum format format)
{
    json_object *jobs = reply_get(reply, "jobs");

    job_rows_mark_claims(jobs, format);
    if (format == FORMAT_TABLE && reply_length(jobs) == 0)
        puts("No job matches.");
    else
        job_rows_print(format, jobs);
    if (json_object_get_boolean(reply_get(reply, "has_more")) && fflush(stdout) == 0)
        log_say("more than these %zu match; --limit 0 lists them all", reply_length(jobs));
}

const struct command command_jobs = {
    .name = "jobs",
    .summary = "A list of jobs, newest first",
    .read = &api_jobs,
    .settings = "findings",
    .show = show,
};
