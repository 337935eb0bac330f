/* Finds a job that keeps too few of its cores busy. */
#include "lib/analysis/rule.h"

/* Accounting does not say whether its CPUs are cores, or SMT threads of which half may be idle. */
#define MOST_THREADS_PER_CORE 2

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const double smt_factor =
        stats->origin == KNOWN_FROM_ACCOUNTING && stats->cpus > stats->node_count
            ? MOST_THREADS_PER_CORE
            : 1;

    if (!rule_can_use(context, STAT_CPU_PCT) || rule_feeds_gpus(context))
        return;

    const struct cpu_use use = rule_cpu_use(context);
    const double used_pct = 100 * use.wanted / use.cores;
    if (!(used_pct < context->thresholds->cpu_use))
        return;
    if (smt_factor * used_pct >= context->thresholds->cpu_use) {
        rule_skip(context, "accounting counts threads, not cores");
        return;
    }
    rule_report(context, used_pct, context->thresholds->cpu_use,
                "On average it kept %s of %s busy (%s).", quantity_number(use.busy).text,
                quantity_count(use.cores, stats->origin == KNOWN_FROM_NODES ? "core" : "CPU").text,
                quantity_percent(100 * use.busy / use.cores).text);
    rule_impact(context, IMPACT_WASTED, use.job_share * (1 - smt_factor * used_pct / 100), 0);
    if (100 * use.wanted < context->thresholds->cpu_use) {
        rule_advise(context, "It mostly waited. Find out for what.");
        return;
    }
    rule_advise(context, "Ask for fewer cores, or give the program more tasks or threads.");
    rule_suggest_less(context, RESOURCE_CPUS);
}

DEFINE_RULE(idle_cores, .title = "Idle cores");
