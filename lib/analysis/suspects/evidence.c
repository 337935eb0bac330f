#include "lib/analysis/suspects/evidence.h"

/* A node with fewer busy CPUs lowers its clock, and does little, on purpose. */
#define LEAST_BUSY_CPUS 0.5

static enum job_says ask_findings(const struct job_row *row, uint64_t findings)
{
    if ((job_row_findings(row) & findings) != 0)
        return SAYS_FAULT;
    return row->of[ROW_ORIGIN] == KNOWN_FROM_NODES && row->of[ROW_WASTED_CORE_HOURS] != ABSENT
               ? SAYS_WELL
               : SAYS_NOTHING;
}

static double get(const struct job_summary *summary, int field)
{
    const int64_t value = record_get(summary->values, field);

    return value != ABSENT ? (double)value / (double)number_scale(kind_job.fields[field].decimals)
                           : NAN;
}

/* A hardware counter's figure, if the node was busy and no other work had its CPUs. */
static double get_counted(const struct job_summary *summary, int field)
{
    const double busy = get(summary, JOB_CPU_USER_US) / 1000 / (double)summary->ms[JOB_CPU_USER_US];

    return busy >= LEAST_BUSY_CPUS && record_get(summary->values, JOB_COUNTERS_HOW) != JOB_SHARED
               ? get(summary, field)
               : NAN;
}

static enum job_says ask_pace(const struct job_row *row)
{
    return row->of[ROW_NODES] > 1 ? ask_findings(row, RULE_BIT(node_imbalance)) : SAYS_NOTHING;
}

static double get_pace(const struct job_summary *summary)
{
    const double gflops = get_counted(summary, JOB_GFLOPS);

    return gflops > 0 ? gflops / fmax(get(summary, JOB_CORES), 1) : get_counted(summary, JOB_IPC);
}

static double blames_pace(struct comparison pace, const struct thresholds *thresholds)
{
    const double lag = 100 * (1 - pace.own / pace.others);

    return lag >= thresholds->imbalance ? lag : NAN;
}

static enum job_says ask_clock(const struct job_row *row)
{
    return ask_findings(row, RULE_BIT(low_clock));
}

static double get_clock(const struct job_summary *summary)
{
    return get_counted(summary, JOB_CLOCK_GHZ);
}

/* A job whose nodes are all slow has asked for that. */
static double blames_clock(struct comparison clock, const struct thresholds *thresholds)
{
    const double least = isnan(clock.others) ? thresholds->clock_ghz
                                             : clock.others * (1 - thresholds->clock_lag / 100);

    return clock.own < least ? clock.own : NAN;
}

static enum job_says ask_fabric(const struct job_row *row)
{
    return ask_findings(row, RULE_BIT(fabric_errors));
}

static double get_fabric_errors(const struct job_summary *summary)
{
    return get(summary, JOB_FABRIC_ERRORS);
}

static double blames_fabric(struct comparison errors, const struct thresholds *thresholds)
{
    return errors.own >= fmax(thresholds->fabric_errors, 1) ? errors.own : NAN;
}

static enum job_says ask_gpus(const struct job_row *row, uint64_t findings)
{
    const enum job_says says = ask_findings(row, findings);

    return says == SAYS_FAULT || row->of[ROW_GPUS] > 0 ? says : SAYS_NOTHING;
}

static enum job_says ask_gpu_errors(const struct job_row *row)
{
    return ask_gpus(row, RULE_BIT(gpu_errors));
}

static double get_gpu_errors(const struct job_summary *summary)
{
    return fmax(get(summary, JOB_GPU_ECC_ERRORS), 0) + record_has(summary->values, JOB_GPU_XID);
}

static double blames_gpu_errors(struct comparison errors, const struct thresholds *thresholds)
{
    (void)thresholds;
    return errors.own >= 1 ? errors.own : NAN;
}

static enum job_says ask_throttling(const struct job_row *row)
{
    return ask_gpus(row, RULE_BIT(gpu_throttled));
}

static double get_throttling(const struct job_summary *summary)
{
    return get(summary, JOB_GPU_SLOWED_PCT);
}

static double blames_throttling(struct comparison slowed, const struct thresholds *thresholds)
{
    return slowed.own >= thresholds->gpu_throttled ? slowed.own : NAN;
}

static enum job_says ask_ending(const struct job_row *row)
{
    const int64_t ending = row->of[ROW_ENDING];

    if (ending == ENDING_FAILED || ending == ENDING_NODE_FAIL)
        return SAYS_FAULT;
    return ending == ENDING_COMPLETED || ending == ENDING_TIMEOUT ? SAYS_WELL : SAYS_NOTHING;
}

const struct evidence_kind evidence_kinds[] = {
    {"slow", "ran ", "% slower here than on their other nodes", ask_pace, get_pace, blames_pace},
    {"low_clock", "had a low clock, of ", " GHz", ask_clock, get_clock, blames_clock},
    {"fabric_errors", "saw fabric errors, some ", " each", ask_fabric, get_fabric_errors,
     blames_fabric},
    {"gpu_errors", "saw GPU hardware errors, some ", " each", ask_gpu_errors, get_gpu_errors,
     blames_gpu_errors},
    {"gpu_throttled", "had a GPU throttled for ", "% of the time", ask_throttling, get_throttling,
     blames_throttling},
    {"failed_jobs", "failed", "", .ask = ask_ending},
    {0},
};
