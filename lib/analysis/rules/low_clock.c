/* Finds a job whose busy cores run at a low clock rate. */
#include "lib/analysis/rule.h"

/* Only busy nodes count, since idle cores lower their clock on purpose. */
static double slowness(const struct rule_context *context, const struct node_stats *node)
{
    return node->level[STAT_CPU_PCT] >= context->thresholds->cpu_use
               ? -rule_level(context, node, JOB_CLOCK_GHZ)
               : NAN;
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, slowness);
    double sum = 0;
    double others = 0;

    if (!rule_can_use(context, JOB_CLOCK_GHZ) || worst.node == NULL)
        return;
    FOR_EACH_NODE (node, context->stats) {
        if (node != worst.node && !isnan(slowness(context, node))) {
            sum += node->level[JOB_CLOCK_GHZ];
            others++;
        }
    }

    const double ghz = worst.node->level[JOB_CLOCK_GHZ];
    const double usual = others > 0 ? sum / others : NAN;
    const double least = usual * (1 - context->thresholds->clock_lag / 100);
    if (ghz < least)
        rule_report(context, ghz, least,
                    "The busy cores of %s ran at %s GHz, the other nodes' at %s.",
                    rule_name_node(context, worst.node), quantity_number(ghz).text,
                    quantity_number(usual).text);
    else if (ghz < context->thresholds->clock_ghz)
        rule_report(context, ghz, context->thresholds->clock_ghz,
                    "The busy cores of %s ran at %s GHz.", rule_name_node(context, worst.node),
                    quantity_number(ghz).text);
    rule_advise(context, "Unless it set --cpu-freq, tell the administrators: the node may be "
                         "throttled.");
    rule_impact(context, IMPACT_AFFECTED, 1, 0);
}

DEFINE_RULE(low_clock, .title = "Low clock rate");
