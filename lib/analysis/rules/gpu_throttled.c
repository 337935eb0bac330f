/* Finds a job on a GPU that heat or the power brake slowed. Reaching the power limit is no fault.
 */
#include "lib/analysis/rule.h"

static double slowed_pct(const struct rule_context *context, const struct node_stats *node)
{
    return rule_level(context, node, JOB_GPU_SLOWED_PCT);
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, slowed_pct);

    if (worst.score <= 0 || !rule_can_judge_run(context) ||
        worst.score < context->thresholds->gpu_throttled)
        return;
    rule_report(context, worst.score, context->thresholds->gpu_throttled,
                "Heat or the power brake slowed a GPU of %s for %s of the time.",
                rule_name_node(context, worst.node), quantity_percent(worst.score).text);
    rule_advise(context, "The node's cooling or power may be at fault. Tell the administrators.");
    rule_impact(context, IMPACT_AFFECTED, 0, 1);
}

DEFINE_RULE(gpu_throttled, .title = "Throttled GPU", .takes_any_run = true);
