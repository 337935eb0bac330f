/* Finds a job whose memory use grows steadily, as with a leak. */
#include "lib/analysis/rule.h"

/* The run is cut into stages. The first, in which any program grows, is left out. */
#define STAGES 6
#define STAGE_PARTS (TIMELINE_PARTS / STAGES)

static double stage_level(const struct node_stats *node, int stage)
{
    double sum = 0;
    double count = 0;

    for (int part = stage * STAGE_PARTS; part < (stage + 1) * STAGE_PARTS; part++) {
        sum += fmax(node->memory[part], 0);
        count += !isnan(node->memory[part]);
    }
    return count > 0 ? sum / count : NAN;
}

/* Bytes from the second stage to the last, if each stage brought a fair part of them. */
static double steady_rise(const struct rule_context *context, const struct node_stats *node)
{
    const double first = stage_level(node, 1);
    const double rise = stage_level(node, STAGES - 1) - first;

    for (int stage = 2; stage < STAGES; stage++) {
        if (!(stage_level(node, stage) - stage_level(node, stage - 1) >= rise / (STAGES - 2) / 4))
            return NAN;
    }
    return !isnan(rule_level(context, node, JOB_MEM_USED_BYTES)) && rise > 0 &&
                   rise >= context->thresholds->growth_size &&
                   100 * rise >= context->thresholds->growth * first
               ? rise
               : NAN;
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, steady_rise);

    if (!rule_can_use(context, JOB_MEM_USED_BYTES) || worst.node == NULL)
        return;

    const double per_second = worst.score / (context->stats->seconds * (STAGES - 2) / STAGES);
    const double left =
        (worst.node->level[JOB_MEM_LIMIT_BYTES] - worst.node->level[JOB_PEAK_USED_BYTES]) /
        per_second;
    rule_report(context, worst.score, context->thresholds->growth_size,
                "On %s, its memory grew throughout the run, by %s an hour%s%s.",
                rule_name_node(context, worst.node), quantity_bytes(3600 * per_second).text,
                left >= 1 ? "; that would reach its limit in another " : "",
                left >= 1 ? quantity_seconds(round(left)).text : "");
    rule_advise(context, "Look for a leak, or for results that pile up.");
    rule_impact(context, IMPACT_AFFECTED, 1, 1);
}

DEFINE_RULE(memory_growth, .title = "Steady memory growth", .supersedes = RULE_BIT(memory_excess));
