/* Declares the parameters of the API queries `jobs`, `job` and `waste`. */
#include "query/api/job/job_json.h"
#include "query/api/selection.h"

const char *const job_order_names[] = {
    [JOBS_BY_SUBMITTED] = "submitted",
    [JOBS_BY_STARTED] = "started",
    [JOBS_BY_ENDED] = "ended",
    [JOBS_BY_ELAPSED] = "elapsed",
    [JOBS_BY_CPUS] = "cpus",
    [JOBS_BY_CORE_TIME] = "core_seconds",
    [JOBS_BY_ID] = "id",
    [JOBS_BY_EFFICIENCY] = "efficiency",
    [JOBS_BY_WASTE] = "waste",
    [JOBS_BY_CPU_PCT] = "cpu_pct",
    [JOBS_BY_MEM_PCT] = "mem_pct",
    [JOBS_BY_GPU_PCT] = "gpu_pct",
    [JOBS_BY_TIME_PCT] = "time_pct",
    [JOBS_BY_ENERGY] = "energy",
    NULL,
};

static const struct flag jobs_parameters[] = {
    SELECTION_FLAGS("only those that had not ended before this",
                    "only those submitted before this"),
    {.name = "search", .value = "TEXT", .help = "only with this in their name, in any letter case"},
    {.name = "only", .value = "ran|failed", .help = "only those that 'gridlog report' counts so"},
    {.name = "sort",
     .value = "KEY",
     .help = "such as submitted, elapsed, core_seconds, cpu_pct, mem_pct or waste"},
    {.name = "reverse", .help = "least or oldest first"},
    {.name = "limit", .value = "N", .help = "at most this many: 100 by default, 0 for all"},
    {.name = "fold", .help = "each array as one entry of `arrays`, as in the table"},
    {.name = "total", .help = "add the sum of those listed, as in the table"},
    {0},
};

const struct api_read api_jobs = {"jobs", read_jobs, .parameters = jobs_parameters};

static const struct flag job_parameters[] = {
    {.name = "submitted",
     .value = "TIME",
     .help = "the run that was submitted then; else the last"},
    {.name = "compare", .value = "ID", .help = "set this run beside it"},
    {.name = "as-ended", .value = "TIME", .help = "judge a running job as if it had ended then"},
    {.name = "detail", .help = "add every step, node, socket, GPU and file system"},
    {.name = "series", .help = "its time series, node by node"},
    {.name = "bucket", .value = "DURATION", .help = "the series' step; else the finest that fits"},
    {.name = "hosts", .value = "LIST", .help = "only these nodes' series or detail"},
    {.name = "start", .value = "TIME", .help = "the series from here"},
    {.name = "end", .value = "TIME", .help = "the series up to here"},
    {.name = "limit",
     .value = "N",
     .help = "this many of an array's tasks: 100, in CSV all; 0 for all"},
    {.name = "sort", .value = "KEY", .help = "its tasks by this, as in 'gridlog jobs'"},
    {.name = "reverse", .help = "least first"},
    {.name = "offset", .value = "N", .help = "skip this many of them, and the summary"},
    {0},
};

const struct api_read api_job = {"job", read_job, job_parameters, .takes_operand = true};

static const struct flag waste_parameters[] = {
    {.name = "by", .value = "GROUP", .help = "user, the default, account or job"},
    SELECTION_FLAGS("the start of the period; else 7 days before its end", "its end; else now"),
    {.name = "limit", .value = "N", .help = "at most this many: 20 by default, 0 for all"},
    {0},
};

const struct api_read api_waste = {"waste", read_waste, .parameters = waste_parameters};
