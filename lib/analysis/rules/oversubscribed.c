#include "lib/analysis/rule.h"

static double threads_per_cpu(const struct hearing *hearing, const struct node_facts *node)
{
    return rule_level(hearing, node, JOB_THREADS_RUNNING) / node->cpus;
}

static void judge(struct hearing *hearing)
{
    const struct node_facts *node = rule_find_worst(hearing, threads_per_cpu);

    if (!rule_can_use(hearing, JOB_THREADS_RUNNING) || node == NULL ||
        threads_per_cpu(hearing, node) < hearing->limits->threads_per_cpu)
        return;

    const double threads = round(node->level[JOB_THREADS_RUNNING]);
    rule_find(hearing, threads_per_cpu(hearing, node), hearing->limits->threads_per_cpu,
              "On %s, %s competed for %s.", rule_blame(hearing, node),
              quantity_count(threads, "thread").text, quantity_count(node->cpus, "CPU").text);
    rule_advise(hearing, "Start fewer, as with OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK, or ask for "
                         "more CPUs.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 0);
    if (hearing->facts->node_count == 1 && threads <= node->level[JOB_NODE_CORES]) {
        rule_suggest(hearing, "--ntasks=1");
        rule_suggest(hearing, "--cpus-per-task=%.0f", threads);
    }
}

const struct rule rule_oversubscribed = {
    .name = "oversubscribed",
    .title = "More threads than cores",
    .judge = judge,
};
