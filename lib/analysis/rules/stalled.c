/* Finds a job whose work stops part-way through the run. */
#include "lib/analysis/rule.h"

/* Work has stopped where it is under this share of the level before. */
#define STOPPED 0.05

/* That level must have held for this many parts, so that start-up does not count as work. */
#define WORKING_PARTS 4

struct stall {
    int first;
    int end;
    int parts; /* of those between, the ones that were measured */
    double before;
};

/* The greatest level that the series held for WORKING_PARTS of the parts before `end`. */
static double find_working_level(const double *timeline, int end)
{
    double level = 0;

    for (int i = 0; i < end; i++) {
        int reached = 0;

        for (int j = 0; j < end && timeline[i] > level; j++)
            reached += timeline[j] >= timeline[i];
        level = reached >= WORKING_PARTS ? timeline[i] : level;
    }
    return level;
}

static bool does_other_work(const struct rule_context *context, enum series_id series, int part)
{
    const struct job_stats *stats = context->stats;

    return (series != SERIES_GPU &&
            stats->timeline[SERIES_GPU][part] >= context->thresholds->idle) ||
           stats->timeline[SERIES_IO][part] >= context->thresholds->io_rate / 10;
}

static struct stall find_longest(const struct rule_context *context, enum series_id series,
                                 double least)
{
    const double *timeline = context->stats->timeline[series];
    struct stall longest = {0};

    for (int first = WORKING_PARTS; first < TIMELINE_PARTS; first++) {
        if (!(timeline[first] < timeline[first - 1]) && !isnan(timeline[first - 1]))
            continue;

        struct stall stall = {first, first, 0, find_working_level(timeline, first)};
        for (; stall.end < TIMELINE_PARTS && !(timeline[stall.end] >= STOPPED * stall.before) &&
               !does_other_work(context, series, stall.end);
             stall.end++)
            stall.parts += !isnan(timeline[stall.end]);
        if (stall.before >= least && stall.parts > longest.parts)
            longest = stall;
    }
    return longest;
}

/* GPU and floating-point work may pause for another phase, so their stall must last to the end. */
static bool report_stall(struct rule_context *context, enum series_id series, double least,
                         const char *what)
{
    const struct stall stall = find_longest(context, series, least);
    const double share = (double)stall.parts / TIMELINE_PARTS;
    const bool is_final = stall.end == TIMELINE_PARTS;
    /* A job that idled into its time limit would have gone on so, however late it stopped. */
    const bool has_hung = context->stats->timed_out && is_final && series == SERIES_CPU &&
                          stall.parts >= TIMELINE_PARTS / 16;

    if (stall.parts == 0 || (100 * share < context->thresholds->stall && !has_hung) ||
        (series != SERIES_CPU && !is_final))
        return false;
    rule_report(
        context, 100 * share, context->thresholds->stall, "Its %s stopped after about %s, %s %s.",
        what, quantity_seconds(round(context->stats->seconds * stall.first / TIMELINE_PARTS)).text,
        is_final ? "and stayed so for the last" : "and came back after",
        quantity_seconds(round(context->stats->seconds * share)).text);
    rule_advise(context,
                "Look at its output of that time for a deadlock, a dead rank or a prompt.");
    rule_impact(context, IMPACT_WASTED, share, share);
    return true;
}

static void judge(struct rule_context *context)
{
    double parts = 0;

    for (int part = 0; part < TIMELINE_PARTS; part++)
        parts += !isnan(context->stats->timeline[SERIES_CPU][part]);
    if (job_stats_suspended_seconds(context->stats) > context->stats->seconds / TIMELINE_PARTS) {
        rule_skip(context, "it was suspended");
        return;
    }
    if (!rule_can_use(context, JOB_CPU_USER_US))
        return;
    if (parts == 0 || 100 * parts < context->thresholds->min_coverage * TIMELINE_PARTS) {
        rule_skip(context, parts > 0 ? "low coverage" : "not measured");
        return;
    }
    if (report_stall(context, SERIES_CPU, context->thresholds->working / 100, "use of the CPUs"))
        return;
    if (!isnan(rule_mean(context, JOB_GPU_BUSY_PCT)) &&
        report_stall(context, SERIES_GPU, context->thresholds->gpu_use, "use of the GPUs"))
        return;
    if (!isnan(rule_mean(context, JOB_GFLOPS)))
        report_stall(context, SERIES_GFLOPS, context->thresholds->core_gflops,
                     "floating-point work");
}

DEFINE_RULE(stalled, .title = "Stalled part-way",
            .supersedes = RULE_BIT(idle_cores) | RULE_BIT(serial_code) | RULE_BIT(gpu_underused) |
                          RULE_BIT(gpu_too_large) | RULE_BIT(timed_out));
