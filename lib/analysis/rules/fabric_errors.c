/* Finds a job on a node whose fabric ports counted errors. */
#include "lib/analysis/rule.h"

static double count_errors(const struct rule_context *context, const struct node_stats *node)
{
    return round(rule_level(context, node, JOB_FABRIC_ERRORS) * node->seconds[JOB_FABRIC_ERRORS]);
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, count_errors);

    if (!rule_can_use(context, JOB_FABRIC_ERRORS) ||
        worst.score < fmax(context->thresholds->fabric_errors, 1))
        return;
    rule_report(context, worst.score, context->thresholds->fabric_errors,
                "The fabric ports of %s counted %s.", rule_name_node(context, worst.node),
                quantity_count(worst.score, "error").text);
    rule_advise(context, "A bad link slows every rank. Tell the administrators.");
    rule_impact(context, IMPACT_AFFECTED, 1, 1);
    rule_suggest_exclusion(context);
}

DEFINE_RULE(fabric_errors, .title = "Fabric errors");
