/* Finds a job that asks for far more memory than it needs. */
#include "lib/analysis/memory_need.h"
#include "lib/analysis/rule.h"

static void report(struct rule_context *context, struct memory_need need, double given)
{
    const double top = fmax(need.low, need.measured_high);
    const bool is_wide = memory_need_is_wide(need);

    rule_report(context, 100 * top / given, context->thresholds->memory_use,
                "It %s %s%s%s of the %s that it held%s.",
                isnan(need.high) ? "was seen to need" : "needed",
                is_wide ? quantity_bytes(need.low).text : "", is_wide ? " to " : "",
                quantity_bytes(top).text, quantity_bytes(given).text,
                context->stats->node_count > 1 ? " on each node" : "");
    rule_advise(context, "With less it starts sooner, and leaves room for others.%s",
                isnan(need.high) ? " A short peak may have gone unseen, so try less with care."
                                 : "");
}

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const struct thresholds *thresholds = context->thresholds;
    const double given = stats->mem_bytes / stats->node_count;
    const struct memory_need need = memory_need_of_job(stats, thresholds);
    const double top = fmax(need.low, need.measured_high);
    bool is_all_seen = (double)stats->nodes.count >= stats->node_count;
    double cores = 0;
    bool shares_nodes = false;

    if (!stats->is_slurms || !rule_can_use(context, JOB_PEAK_USED_BYTES) || !(given > 0))
        return;
    FOR_EACH_NODE (node, stats) {
        is_all_seen &= node->is_vacant || !isnan(rule_level(context, node, JOB_PEAK_USED_BYTES));
        if (isnan(need.measured_high) && memory_need_filled_limit(thresholds, node))
            return;
        cores += node->cores;
        shares_nodes |= !node->is_vacant && !(node->cores >= node->level[JOB_NODE_CORES] &&
                                              node->level[JOB_NODE_JOBS] == 1);
    }
    /* One node that was not seen could need it all. */
    if (!is_all_seen) {
        rule_skip(context, "low coverage");
        return;
    }
    if (!shares_nodes || 100 * top >= thresholds->memory_use * given ||
        given - top < thresholds->memory_slack ||
        stats->mem_bytes <= thresholds->memory_per_core * cores)
        return;
    if (!stats->has_completed) {
        rule_skip(context, "it has not completed");
        return;
    }
    report(context, need, given);
    rule_impact(context, IMPACT_AFFECTED, 1, 0);
    context->verdict->memory_gib_hours =
        (given - top) * stats->node_count / GIB * stats->seconds / 3600;
    if (!isnan(need.high))
        rule_suggest_memory(context, need.high);
}

DEFINE_RULE(memory_excess, .title = "Too much memory asked");
