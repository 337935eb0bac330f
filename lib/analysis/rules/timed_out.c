/* Finds a job that was killed at its time limit while it still worked. */
#include "lib/analysis/rule.h"

/* Its end is the last sixteenth that was measured, if that lies in the last quarter. */
#define LAST_PARTS (TIMELINE_PARTS / 16)
#define FIRST_PART (TIMELINE_PARTS * 3 / 4)

/* A mean that is this near to one CPU is a serial program, or one that feeds a GPU, that ran on. */
#define ABOUT_ONE 0.1

/* In percent of a CPU; at least the threshold if its GPUs or files worked. NAN if not measured. */
static double find_last_work(const struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const struct thresholds *thresholds = context->thresholds;
    const double nodes = (double)stats->nodes.count;
    double work = NAN;

    for (int part = TIMELINE_PARTS - 1, seen = 0; part >= FIRST_PART && seen < LAST_PARTS; part--) {
        seen += !isnan(stats->timeline[SERIES_CPU][part]);
        work = fmax(work, 100 * nodes * stats->timeline[SERIES_CPU][part]);
        if (stats->timeline[SERIES_GPU][part] >= thresholds->idle ||
            stats->timeline[SERIES_IO][part] >= thresholds->io_rate / 10)
            work = fmax(work, thresholds->working);
    }
    return work;
}

/* Accounting has only a mean. With SMT, half of the CPUs can be all of the cores. */
static bool was_busy_throughout(const struct rule_context *context, double busy)
{
    return 200 * busy >= context->thresholds->cpu_use * fmax(context->stats->cpus, 2) ||
           (busy >= 1 - ABOUT_ONE && (busy <= 1 + ABOUT_ONE || rule_feeds_gpus(context)));
}

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const double limit = isnan(stats->time_limit) ? stats->seconds : stats->time_limit;
    const double working = context->thresholds->working;

    if (!stats->timed_out)
        return;

    const double work = stats->has_unplaced_lines ? NAN : find_last_work(context);
    const double busy = job_stats_figure(stats, STAT_CPUS_BUSY).total;
    if (work >= working) {
        rule_report(context, work, working, "It was still working when its %s ran out.",
                    quantity_seconds(limit).text);
    } else if (stats->origin == KNOWN_FROM_ACCOUNTING && was_busy_throughout(context, busy)) {
        rule_report(context, 100 * busy, working,
                    "Its %s ran out, and by accounting it had kept %s of %s busy.",
                    quantity_seconds(limit).text, quantity_number(fmin(busy, stats->cpus)).text,
                    quantity_count(stats->cpus, "CPU").text);
    } else {
        if (isnan(work))
            rule_skip(context, "it is not known whether it still worked");
        return;
    }
    rule_advise(context, "What it had not saved is lost. Ask for more time, or write checkpoints; "
                         "how much it needs is not known.");
    /* Not wasted, since a job that writes checkpoints may be meant to end so. */
    rule_impact(context, IMPACT_AFFECTED, 1, 1);
    rule_suggest_more(context, RESOURCE_TIME, 2 * limit);
}

DEFINE_RULE(timed_out, .title = "Killed at its time limit", .takes_any_run = true);
