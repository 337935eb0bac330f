/* Finds a job that asks for far more memory than it needs. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const struct thresholds *thresholds = context->thresholds;
    const double given = stats->mem_bytes / stats->node_count;
    double need = 0;
    double cores = 0;
    bool shares_nodes = false;

    if (!stats->is_slurms || !rule_can_use(context, JOB_PEAK_USED_BYTES) || !(given > 0))
        return;
    FOR_EACH_NODE (node, stats) {
        if (!node->is_vacant && isnan(rule_level(context, node, JOB_PEAK_USED_BYTES)))
            need = INFINITY;
        need = fmax(need, rule_memory_need(node));
        cores += node->cores;
        shares_nodes |= !node->is_vacant && !(node->cores >= node->level[JOB_NODE_CORES] &&
                                              node->level[JOB_NODE_JOBS] == 1);
    }
    /* One node that was not seen could need it all. */
    if (isinf(need) || (double)stats->nodes.count < stats->node_count) {
        rule_skip(context, "low coverage");
        return;
    }
    if (!shares_nodes || 100 * need >= thresholds->memory_use * given ||
        given - need < thresholds->memory_slack ||
        stats->mem_bytes <= thresholds->memory_per_core * cores)
        return;
    if (!stats->has_completed) {
        rule_skip(context, "it has not completed");
        return;
    }
    rule_report(context, 100 * need / given, thresholds->memory_use,
                "It needed %s of the %s that it held%s.", quantity_bytes(need).text,
                quantity_bytes(given).text, stats->node_count > 1 ? " on each node" : "");
    rule_advise(context, "With less it starts sooner, and leaves room for others.");
    rule_impact(context, IMPACT_AFFECTED, 1, 0);
    context->verdict->memory_gib_hours =
        (given - need) * stats->node_count / GIB * stats->seconds / 3600;
    rule_suggest_memory(context, need);
}

DEFINE_RULE(memory_excess, .title = "Too much memory asked");
