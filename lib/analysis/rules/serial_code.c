#include "lib/analysis/rule.h"

/* One thread, with room for the shell and the launcher around it. */
#define ABOUT_ONE 1.15

static void judge(struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;

    if (facts->cpus < 2 || rule_feeds_gpus(hearing) || !rule_can_use(hearing, FACT_CPU_PCT))
        return;

    const struct cpu_use use = rule_cpu_use(hearing);
    const double used_pct = 100 * use.wanted / use.cores;
    /* To accounting, two CPUs may be the threads of one core. */
    const double fewest = facts->origin == KNOWN_FROM_ACCOUNTING ? 3 : 2;
    if (use.nodes != 1 || use.cores < fewest || used_pct >= hearing->limits->cpu_use ||
        100 * use.wanted < hearing->limits->cpu_use || use.busy > ABOUT_ONE || use.peak > ABOUT_ONE)
        return;
    rule_find(hearing, used_pct, hearing->limits->cpu_use, "It held %s and kept %s busy.",
              quantity_count(use.cores, facts->origin == KNOWN_FROM_NODES ? "core" : "CPU").text,
              isnan(use.peak) ? "about one" : "only one");
    rule_stake(hearing, STAKE_WASTED, use.job_part * (1 - 1 / use.cores), 0);
    if (facts->asked_cpus == 1) {
        rule_advise(hearing, "It asked for one CPU and was given more. Leave out --exclusive, or "
                             "use a partition that shares nodes.");
        return;
    }
    rule_advise(hearing, "Ask for one core, or turn on the program's parallelism.");
    if (facts->node_count > 1)
        rule_suggest(hearing, "--nodes=1");
    rule_suggest(hearing, "--ntasks=1");
    rule_suggest(hearing, "--cpus-per-task=1");
    rule_keep_memory(hearing, facts->node_count / facts->cpus);
}

const struct rule rule_serial_code = {
    .name = "serial_code",
    .title = "Serial code on many cores",
    .judge = judge,
    .explains = RULE_BIT(idle_cores) | RULE_BIT(socket_imbalance),
};
