/* Finds a job that holds many cores and runs one thread. */
#include "lib/analysis/rule.h"

/* One thread, with room for the shell and the launcher around it. */
#define ABOUT_ONE 1.15

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;

    if (stats->cpus < 2 || rule_feeds_gpus(context) || !rule_can_use(context, STAT_CPU_PCT))
        return;

    const struct cpu_use use = rule_cpu_use(context);
    const double used_pct = 100 * use.wanted / use.cores;
    /* To accounting, two CPUs may be the threads of one core. */
    const double fewest = stats->origin == KNOWN_FROM_ACCOUNTING ? 3 : 2;
    if (use.nodes != 1 || use.cores < fewest || used_pct >= context->thresholds->cpu_use ||
        100 * use.wanted < context->thresholds->cpu_use || use.busy > ABOUT_ONE ||
        use.peak > ABOUT_ONE)
        return;
    rule_report(context, used_pct, context->thresholds->cpu_use, "It held %s and kept %s busy.",
                quantity_count(use.cores, stats->origin == KNOWN_FROM_NODES ? "core" : "CPU").text,
                isnan(use.peak) ? "about one" : "only one");
    rule_impact(context, IMPACT_WASTED, use.job_share * (1 - 1 / use.cores), 0);
    rule_advise(context, "Ask for one core, or turn on the program's parallelism.");
    rule_suggest_less(context, RESOURCE_CPUS);
}

DEFINE_RULE(serial_code, .title = "Serial code on many cores",
            .supersedes = RULE_BIT(idle_cores) | RULE_BIT(socket_imbalance));
