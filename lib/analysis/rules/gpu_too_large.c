/* Finds a job that uses a small part of both the memory and the processors of its GPUs. */
#include "lib/analysis/rule.h"

static double fullness(const struct rule_context *context, const struct node_stats *node)
{
    return 100 * rule_level(context, node, JOB_GPU_MEM_BYTES) /
           node->level[JOB_GPU_MEM_TOTAL_BYTES];
}

static void judge(struct rule_context *context)
{
    const struct thresholds *thresholds = context->thresholds;
    const struct worst worst = rule_find_worst(context, fullness);
    /* A card counts as busy while any kernel runs, however few multiprocessors that takes. */
    const int stat = isnan(rule_mean(context, JOB_GPU_SM_PCT)) ? JOB_GPU_BUSY_PCT : JOB_GPU_SM_PCT;
    const struct node_stats *node = worst.node;

    if (node == NULL || !rule_can_use(context, JOB_GPU_MEM_BYTES) || !rule_can_use(context, stat))
        return;

    const double used_pct = job_stats_figure(context->stats, stat).greatest->level[stat];
    if (worst.score >= thresholds->gpu_memory_use || used_pct >= thresholds->gpu_use)
        return;
    rule_report(
        context, worst.score, thresholds->gpu_memory_use,
        "It took at most %s of its %s of GPU memory%s, and kept the GPU's processors %s busy.",
        quantity_bytes(node->level[JOB_GPU_MEM_BYTES]).text,
        quantity_bytes(node->level[JOB_GPU_MEM_TOTAL_BYTES]).text,
        context->stats->node_count > 1 ? " on a node" : "", quantity_percent(used_pct).text);
    rule_advise(context, "Try a smaller %s or a shard, if the site has them.",
                node->exact[JOB_GPU_PART] == JOB_GPU_INSTANCE ? "MIG instance"
                                                              : "card, a MIG instance");
    rule_impact(context, IMPACT_AFFECTED, 0, 1);
}

DEFINE_RULE(gpu_too_large, .title = "GPU far larger than its use");
