/* Finds a job whose threads are all pinned to one of its cores. */
#include "lib/analysis/rule.h"

/* The figures are means of samples, and can be a little above 1 for a job on a single core. */
#define ABOUT_ONE 1.2

static double crowding(const struct rule_context *context, const struct node_stats *node)
{
    const double threads = rule_level(context, node, JOB_THREADS_RUNNING);
    const double cpus_of_a_core = node->cpus / node->cores;

    return node->cores >= 2 && node->level[JOB_CORES_RUNNING] <= ABOUT_ONE &&
                   node->level[STAT_CORES_BUSY] <= ABOUT_ONE * cpus_of_a_core
               ? threads
               : NAN;
}

static void judge(struct rule_context *context)
{
    const double limit = context->thresholds->threads_per_cpu;
    const struct worst worst = rule_find_worst(context, crowding);
    double lost_cpus = 0;

    if (context->stats->cpus <= context->stats->node_count ||
        !rule_can_use(context, JOB_CORES_RUNNING) || worst.score < limit)
        return;
    FOR_EACH_NODE (node, context->stats)
        lost_cpus += crowding(context, node) >= limit ? node->cpus * (1 - 1 / node->cores) : 0;
    rule_report(context, worst.score, limit, "On %s, %s ran on one core while it held %s.",
                rule_name_node(context, worst.node), quantity_count(worst.score, "thread").text,
                quantity_count(worst.node->cores, "core").text);
    rule_advise(context,
                "Check its pinning: srun --cpus-per-task and --cpu-bind, mpirun --bind-to, "
                "OMP_PLACES.");
    rule_impact(context, IMPACT_WASTED, lost_cpus / context->stats->cpus, 0);
}

DEFINE_RULE(one_core, .title = "All threads on one core",
            .supersedes = RULE_BIT(idle_cores) | RULE_BIT(serial_code) | RULE_BIT(oversubscribed) |
                          RULE_BIT(socket_imbalance));
