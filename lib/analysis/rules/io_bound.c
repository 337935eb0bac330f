#include "lib/analysis/rule.h"

static void judge(struct hearing *hearing)
{
    const struct thresholds *limits = hearing->limits;
    const double stalled = rule_mean(hearing, JOB_PSI_IO_PCT);
    const double rate = rule_mean(hearing, FACT_IO_BYTES_PER_S);
    const double operations = rule_mean(hearing, JOB_FS_OPS);

    if (!rule_can_use(hearing, FACT_CPU_PCT) || rule_feeds_gpus(hearing))
        return;

    const struct cpu_use use = rule_cpu_use(hearing);
    const struct quantity busy = quantity_percent(100 * use.busy / use.cores);
    if (100 * use.wanted >= limits->cpu_use * use.cores)
        return;
    if (stalled >= limits->io_pressure) {
        rule_find(hearing, stalled, limits->io_pressure,
                  "It waited for I/O %s of the time, and its cores were %s busy.",
                  quantity_percent(stalled).text, busy.text);
    } else if (use.peak - use.busy < 0.15 && use.busy > 0.85 * round(use.peak) && use.busy > 0.85) {
        return; /* the threads that it has never wait */
    } else if (rate >= limits->io_rate) {
        rule_find(hearing, rate, limits->io_rate,
                  "It moved %s/s on each node, and its cores were %s busy.",
                  quantity_bytes(rate).text, busy.text);
    } else if (operations >= limits->io_ops) {
        rule_find(hearing, operations, limits->io_ops,
                  "It made %s file operations a second on each node, and its cores were %s busy.",
                  quantity_number(operations).text, busy.text);
    } else {
        if (isnan(stalled))
            rule_can_use(hearing, FACT_IO_BYTES_PER_S);
        return;
    }
    rule_advise(hearing, "Use fewer and larger reads and writes, or the node's own scratch space.");
    rule_stake(hearing, STAKE_WASTED, use.job_part * (1 - use.wanted / use.cores), 0);
}

const struct rule rule_io_bound = {
    .name = "io_bound",
    .title = "Bound by I/O",
    .judge = judge,
    .explains = RULE_BIT(idle_cores),
};
