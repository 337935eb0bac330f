/* Finds a job that came near its memory limit or ran out of memory. */
#include "lib/analysis/rule.h"

static double fullness(const struct rule_context *context, const struct node_stats *node)
{
    (void)context;
    return 100 * node->level[JOB_PEAK_USED_BYTES] / node->level[JOB_MEM_LIMIT_BYTES];
}

static void judge_kill(struct rule_context *context, const struct figure *kills)
{
    const struct job_stats *stats = context->stats;
    const struct node_stats *node = kills->total > 0 ? kills->greatest : NULL;
    const double given = node != NULL && node->level[JOB_MEM_LIMIT_BYTES] > 0
                             ? node->level[JOB_MEM_LIMIT_BYTES]
                             : stats->mem_bytes / stats->node_count;
    const bool is_sized = given > 0;

    rule_report(context, 100, context->thresholds->memory_full, "It ran out of memory%s%s%s%s.",
                node != NULL ? " on " : "", node != NULL ? rule_name_node(context, node) : "",
                is_sized ? " with a limit of " : "", is_sized ? quantity_bytes(given).text : "");
    rule_advise(context, "Ask for more; how much it needs is not known.");
    rule_impact(context, stats->ran_out_of_memory ? IMPACT_WASTED : IMPACT_AFFECTED, 1, 1);
    if (is_sized)
        rule_suggest_memory(context, 2 * given / context->thresholds->memory_headroom);
}

/* A kill, or a peak that was reached, counts however little else was measured. */
static void judge(struct rule_context *context)
{
    const struct figure kills = job_stats_figure(context->stats, JOB_TOTAL_OOM_KILLS);
    const struct worst worst = rule_find_worst(context, fullness);
    double need = 0;

    if (kills.total > 0 || context->stats->ran_out_of_memory) {
        judge_kill(context, &kills);
        return;
    }
    if (!rule_can_judge_run(context) || !rule_can_use(context, JOB_PEAK_USED_BYTES) ||
        worst.score < context->thresholds->memory_full)
        return;
    rule_report(context, worst.score, context->thresholds->memory_full,
                "It needed %s on %s, %s of its limit of %s.",
                quantity_bytes(worst.node->level[JOB_PEAK_USED_BYTES]).text,
                rule_name_node(context, worst.node), quantity_percent(worst.score).text,
                quantity_bytes(worst.node->level[JOB_MEM_LIMIT_BYTES]).text);
    rule_advise(context, "A little more would have ended it.");
    rule_impact(context, IMPACT_AFFECTED, 1, 1);
    FOR_EACH_NODE (each, context->stats)
        need = fmax(need, each->level[JOB_PEAK_USED_BYTES] + fmax(each->level[JOB_SWAP_BYTES], 0));
    rule_suggest_memory(context, need);
}

DEFINE_RULE(memory_limit, .title = "Near or past the memory limit",
            .supersedes = RULE_BIT(memory_excess), .takes_any_run = true);
