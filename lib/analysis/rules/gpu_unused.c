/* Finds a job that leaves some or all of its GPUs unused. */
#include "lib/analysis/rule.h"

/* The fewest of the node's cards that can have been idle. */
static double count_idle(const struct rule_context *context, const struct node_stats *node)
{
    const double cards = node->level[JOB_GPUS];
    const double busy = rule_level(context, node, JOB_GPU_BUSY_PCT);

    if (!(cards > 0) || isnan(busy))
        return NAN;
    if (busy * cards < context->thresholds->idle ||
        (cards == 1 && busy < context->thresholds->idle))
        return cards;
    return fmax(cards - node->level[JOB_GPUS_USED],
                node->level[JOB_GPU_MIN_PCT] < context->thresholds->idle);
}

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const struct worst worst = rule_find_worst(context, count_idle);
    double idle = 0;
    double kept = 0;

    if (!(stats->gpus > 0) || !rule_can_use(context, JOB_GPU_BUSY_PCT) || worst.score <= 0)
        return;
    FOR_EACH_NODE (node, stats) {
        idle += fmax(count_idle(context, node), 0);
        kept = fmax(kept, node->level[JOB_GPUS] - count_idle(context, node));
    }
    rule_impact(context, IMPACT_WASTED, 0, fmin(idle / stats->gpus, 1));
    if (kept == 0) {
        rule_report(context, idle, 1, "It held %s and ran next to nothing there.",
                    quantity_count(stats->gpus, "GPU").text);
        rule_advise(context,
                    "Check that the program is built for GPUs and finds them, or leave out "
                    "--gres and --gpus.");
        return;
    }
    rule_report(context, idle, 1, "At least %s of its %s lay idle, as on %s.",
                quantity_number(idle).text, quantity_count(stats->gpus, "GPU").text,
                rule_name_node(context, worst.node));
    rule_advise(context, "Give each rank a card of its own, or ask for fewer.");
    rule_suggest_less(context, RESOURCE_GPUS);
}

DEFINE_RULE(gpu_unused, .title = "Unused GPU",
            .supersedes = RULE_BIT(gpu_underused) | RULE_BIT(gpu_too_large));
