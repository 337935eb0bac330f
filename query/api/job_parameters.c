/* Declares the parameters of the API queries `jobs`, `job` and `waste`. */
#include "query/api/reads.h"

static const struct flag jobs_parameters[] = {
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

const struct api_read api_jobs = {"jobs", read_jobs, .parameters = jobs_parameters};

static const struct flag job_parameters[] = {
    {.name = "compare", .value = "ID", .help = "set this run beside it"},
    {.name = "as-ended", .value = "TIME", .help = "judge a running job as if it had ended then"},
    {.name = "series", .help = "its time series, node by node"},
    {.name = "bucket", .value = "DURATION", .help = "the series' step; else the finest that fits"},
    {.name = "hosts", .value = "LIST", .help = "only these nodes' series"},
    {.name = "start", .value = "TIME", .help = "the series from here"},
    {.name = "end", .value = "TIME", .help = "the series up to here"},
    {.name = "limit",
     .value = "N",
     .help = "this many of an array's tasks: 100, in CSV all; 0 for all"},
    {.name = "offset", .value = "N", .help = "skip this many of them, and the summary"},
    {0},
};

const struct api_read api_job = {"job", read_job, job_parameters, .takes_operand = true};

static const struct flag waste_parameters[] = {
    {.name = "by", .value = "GROUP", .help = "user, the default, account or job"},
    {.name = "start",
     .value = "TIME",
     .help = "the start of the period; else 7 days before its end"},
    {.name = "end", .value = "TIME", .help = "its end; else now"},
    {.name = "user", .value = "NAME", .help = "only this user's jobs"},
    {.name = "account", .value = "NAME", .help = "only this account's"},
    {.name = "limit", .value = "N", .help = "at most this many: 20 by default, 0 for all"},
    {0},
};

const struct api_read api_waste = {"waste", read_waste, .parameters = waste_parameters};
