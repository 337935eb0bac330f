/* Finds a job that takes so much of a node's cores or memory that its other GPUs go unused. */
#include "lib/analysis/rule.h"

static double share_of_cores(const struct node_stats *node)
{
    return node->cores / node->level[JOB_NODE_CORES];
}

static double share_of_memory(const struct node_stats *node)
{
    return node->level[JOB_MEM_LIMIT_BYTES] / (GIB * node->level[JOB_NODE_MEM_GIB]);
}

/* The other cards for which too little is left, if the job holds this share of a resource. */
static double count_starved(const struct rule_context *context, const struct node_stats *node,
                            double share)
{
    const double cards = node->level[JOB_NODE_GPUS];
    const double served = floor(100 * fmax(1 - share, 0) * cards / context->thresholds->gpu_share);

    return isnan(share) ? 0 : fmax(cards - node->level[JOB_GPUS] - served, 0);
}

/* Only where Slurm confines the job is it known that it does not hold the other cards too. */
static double count_stranded(const struct rule_context *context, const struct node_stats *node)
{
    return node->level[JOB_GPUS] > 0 && job_stats_how(node, JOB_GPUS) == JOB_MEASURED
               ? count_starved(context, node, fmax(share_of_cores(node), share_of_memory(node)))
               : 0;
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, count_stranded);
    const struct node_stats *node = worst.node;
    double stranded = 0;

    if (worst.score <= 0)
        return;
    FOR_EACH_NODE (each, context->stats)
        stranded += count_stranded(context, each);

    const bool by_cores = count_starved(context, node, share_of_cores(node)) > 0;
    const bool by_memory = count_starved(context, node, share_of_memory(node)) > 0;
    const double fair = node->level[JOB_GPUS] / node->level[JOB_NODE_GPUS];
    rule_report(
        context, stranded, 1,
        "On %s it held %s of %s, but %s of the %s. That left too little for %s.",
        rule_name_node(context, node), quantity_number(node->level[JOB_GPUS]).text,
        quantity_count(node->level[JOB_NODE_GPUS], "GPU").text,
        quantity_percent(100 * fmin(by_cores ? share_of_cores(node) : share_of_memory(node), 1))
            .text,
        by_cores ? "cores" : "memory", quantity_count(worst.score, "other card").text);
    rule_advise(context, "Its share is %s and about %s. Keep near that, or use more of the cards.",
                quantity_count(floor(fair * node->level[JOB_NODE_CORES]), "core").text,
                quantity_bytes(GIB * floor(fair * node->level[JOB_NODE_MEM_GIB])).text);
    /* The cards were not the job's, so they are no part of its waste. */
    rule_impact(context, IMPACT_RESERVED, 0, stranded / context->stats->gpus);
    if (by_cores)
        rule_suggest_less(context, RESOURCE_CPUS);
    if (by_memory)
        rule_suggest_less(context, RESOURCE_MEMORY);
}

DEFINE_RULE(gpus_stranded, .title = "Other GPUs left unusable");
