/* Finds a job that does much less work on one socket than on another. */
#include "lib/analysis/rule.h"

static double shortfall(const struct rule_context *context, const struct node_stats *node)
{
    return rule_is_idle(context, node) ? NAN
                                       : 100 - rule_level(context, node, JOB_SOCKET_BALANCE_PCT);
}

static void judge(struct rule_context *context)
{
    const double limit = context->thresholds->imbalance;
    const struct worst worst = rule_find_worst(context, shortfall);
    double lost_cpus = 0;

    /* A job that has counters but no balance figure ran on one socket. */
    if (context->stats->cpus <= context->stats->node_count || rule_feeds_gpus(context) ||
        (worst.node == NULL &&
         (!isnan(rule_mean(context, JOB_GFLOPS)) || rule_can_use(context, JOB_IPC))))
        return;
    if (worst.score < limit)
        return;
    FOR_EACH_NODE (node, context->stats)
        lost_cpus +=
            shortfall(context, node) >= limit ? node->cpus / 2 * shortfall(context, node) / 100 : 0;
    rule_report(context, worst.score, limit,
                "On %s, the cores of one socket did only %s of the work of those of another.",
                rule_name_node(context, worst.node), quantity_percent(100 - worst.score).text);
    rule_advise(context, "Spread ranks and threads evenly over the sockets, pin them, and let each "
                         "touch its own memory first.");
    rule_impact(context, IMPACT_WASTED, lost_cpus / context->stats->cpus, 0);
}

DEFINE_RULE(socket_imbalance, .title = "Imbalance between sockets");
