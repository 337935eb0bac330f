/* Finds an interactive allocation, from salloc or srun, that mostly lies idle. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const struct thresholds *thresholds = context->thresholds;

    if (stats->request.mode != MODE_INTERACTIVE || !rule_can_use(context, STAT_CPU_PCT))
        return;

    const struct cpu_use use = rule_cpu_use(context);
    const double gpu_pct = stats->gpus > 0 && rule_can_use(context, JOB_GPU_BUSY_PCT)
                               ? rule_mean(context, JOB_GPU_BUSY_PCT)
                               : NAN;
    const double used_pct = 100 * use.wanted / use.cores;
    /* Accounting does not say whether its CPUs are cores, or SMT threads. */
    const double smt = stats->origin == KNOWN_FROM_ACCOUNTING && stats->cpus > 1 ? 2 : 1;
    const bool has_idle_cores = !rule_feeds_gpus(context) && smt * used_pct < thresholds->cpu_use;

    if (gpu_pct < thresholds->gpu_use)
        rule_report(context, gpu_pct, thresholds->gpu_use,
                    "In %s, its %s had work for %s of the time.",
                    quantity_seconds(stats->seconds).text, quantity_count(stats->gpus, "GPU").text,
                    quantity_percent(gpu_pct).text);
    else if (has_idle_cores)
        rule_report(context, used_pct, thresholds->cpu_use,
                    "In %s, it kept on average %s of %s busy.",
                    quantity_seconds(stats->seconds).text, quantity_number(use.busy).text,
                    quantity_count(use.cores, smt > 1 ? "CPU" : "core").text);
    else
        return;
    rule_advise(context, "End a session when you leave it, ask salloc or srun for less, and give "
                         "long runs to sbatch.");
    rule_impact(context, IMPACT_WASTED,
                has_idle_cores ? use.job_share * (1 - smt * used_pct / 100) : 0, 1 - gpu_pct / 100);
}

DEFINE_RULE(idle_session, .title = "Idle interactive session",
            .supersedes = RULE_BIT(idle_cores) | RULE_BIT(serial_code) | RULE_BIT(stalled) |
                          RULE_BIT(gpu_unused) | RULE_BIT(gpu_underused) | RULE_BIT(gpu_too_large) |
                          RULE_BIT(timed_out) | RULE_BIT(spread_thin));
