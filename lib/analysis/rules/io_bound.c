/* Finds a job whose cores are idle while it waits for I/O. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    const struct thresholds *thresholds = context->thresholds;
    const double stalled = rule_mean(context, JOB_PSI_IO_PCT);
    const double rate = rule_mean(context, STAT_IO_BYTES_PER_S);
    const double operations = rule_mean(context, JOB_FS_OPS);

    if (!rule_can_use(context, STAT_CPU_PCT) || rule_feeds_gpus(context))
        return;

    const struct cpu_use use = rule_cpu_use(context);
    const struct quantity busy = quantity_percent(100 * use.busy / use.cores);
    if (100 * use.wanted >= thresholds->cpu_use * use.cores)
        return;
    if (stalled >= thresholds->io_pressure) {
        rule_report(context, stalled, thresholds->io_pressure,
                    "It waited for I/O %s of the time, and its cores were %s busy.",
                    quantity_percent(stalled).text, busy.text);
    } else if (use.peak - use.busy < 0.15 && use.busy > 0.85 * round(use.peak) && use.busy > 0.85) {
        return; /* it has few threads, and they are always busy */
    } else if (rate >= thresholds->io_rate) {
        rule_report(context, rate, thresholds->io_rate,
                    "It moved %s/s on each node, and its cores were %s busy.",
                    quantity_bytes(rate).text, busy.text);
    } else if (operations >= thresholds->io_ops) {
        rule_report(context, operations, thresholds->io_ops,
                    "It made %s file operations a second on each node, and its cores were %s busy.",
                    quantity_number(operations).text, busy.text);
    } else {
        if (isnan(stalled))
            rule_can_use(context, STAT_IO_BYTES_PER_S);
        return;
    }
    rule_advise(context, "Use fewer and larger reads and writes, or the node's own scratch space.");
    rule_impact(context, IMPACT_WASTED, use.job_share * (1 - use.wanted / use.cores), 0);
}

DEFINE_RULE(io_bound, .title = "Bound by I/O", .supersedes = RULE_BIT(idle_cores));
