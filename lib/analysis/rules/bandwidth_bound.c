/* Finds a job whose memory traffic is near the peak bandwidth of its nodes. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    double reached = 0;
    double peak = 0;
    double nodes = 0;

    if (!rule_can_use(context, JOB_MEM_GB_PER_S))
        return;
    FOR_EACH_NODE (node, context->stats) {
        if (!isnan(rule_level(context, node, JOB_MEM_GB_PER_S)) &&
            node->level[JOB_PEAK_GB_PER_S] > 0) {
            reached += node->level[JOB_MEM_GB_PER_S];
            peak += node->level[JOB_PEAK_GB_PER_S];
            nodes++;
        }
    }
    if (nodes == 0 || !rule_can_use(context, JOB_PEAK_GB_PER_S)) {
        rule_skip(context, "the peak is not known");
        return;
    }
    if (100 * reached < context->thresholds->bandwidth * peak)
        return;
    rule_report(context, 100 * reached / peak, context->thresholds->bandwidth,
                "Its memory traffic was %s GB/s on each node, %s of the peak of %s.",
                quantity_number(reached / nodes).text, quantity_percent(100 * reached / peak).text,
                quantity_number(peak / nodes).text);
    rule_advise(context, "More cores on a socket will not make it faster; better reuse of cached "
                         "data would.");
    rule_impact(context, IMPACT_AFFECTED, 1, 0);
}

DEFINE_RULE(bandwidth_bound, .title = "Bound by memory bandwidth",
            .supersedes = RULE_BIT(unvectorised) | RULE_BIT(spread_thin));
