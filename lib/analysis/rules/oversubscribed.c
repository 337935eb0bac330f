/* Finds a job that runs more threads than it has CPUs. */
#include "lib/analysis/rule.h"

static double threads_per_cpu(const struct rule_context *context, const struct node_stats *node)
{
    return rule_level(context, node, JOB_THREADS_RUNNING) / node->cpus;
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, threads_per_cpu);

    if (!rule_can_use(context, JOB_THREADS_RUNNING) ||
        worst.score < context->thresholds->threads_per_cpu)
        return;

    const double threads = round(worst.node->level[JOB_THREADS_RUNNING]);
    rule_report(context, worst.score, context->thresholds->threads_per_cpu,
                "On %s, %s competed for %s.", rule_name_node(context, worst.node),
                quantity_count(threads, "thread").text,
                quantity_count(worst.node->cpus, "CPU").text);
    rule_advise(context, "Start fewer, as with OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK, or ask for "
                         "more CPUs.");
    rule_impact(context, IMPACT_AFFECTED, 1, 0);
    if (context->stats->node_count == 1 && threads <= worst.node->level[JOB_NODE_CORES])
        rule_suggest_more(context, RESOURCE_CPUS, threads);
}

DEFINE_RULE(oversubscribed, .title = "More threads than cores");
