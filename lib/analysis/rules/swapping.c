/* Finds a job that has memory in swap. */
#include "lib/analysis/memory_need.h"
#include "lib/analysis/rule.h"

static double swapped(const struct rule_context *context, const struct node_stats *node)
{
    return rule_level(context, node, JOB_SWAP_BYTES);
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, swapped);

    if (!rule_can_use(context, JOB_SWAP_BYTES) || worst.score < context->thresholds->swap)
        return;

    const struct cpu_use use = rule_cpu_use(context);
    const double need = worst.score + worst.node->level[JOB_PEAK_USED_BYTES];
    rule_report(context, worst.score, context->thresholds->swap,
                "On %s, up to %s of its memory was in swap.", rule_name_node(context, worst.node),
                quantity_bytes(worst.score).text);
    if (100 * use.wanted < context->thresholds->cpu_use * use.cores && !rule_feeds_gpus(context))
        rule_impact(context, IMPACT_WASTED, use.job_share * (1 - use.wanted / use.cores), 0);
    else
        rule_impact(context, IMPACT_AFFECTED, 1, 1);
    if (need * context->thresholds->memory_headroom > worst.node->level[JOB_MEM_LIMIT_BYTES]) {
        rule_advise(context, "Swap is far slower than memory. Ask for more.");
        rule_suggest_memory(
            context,
            fmax(need, memory_need_of_job(context->stats, context->thresholds).measured_high));
    } else {
        rule_advise(context, "The node itself was short of memory. Tell the administrators.");
    }
}

DEFINE_RULE(swapping, .title = "Swapping",
            .supersedes = RULE_BIT(memory_excess) | RULE_BIT(idle_cores) | RULE_BIT(io_bound) |
                          RULE_BIT(thrashing));
