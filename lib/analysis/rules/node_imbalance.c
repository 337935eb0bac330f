/*
 * Finds a job in which one node does much more or less work than the others.
 * A rank that waits in MPI spins, so all cores can read 100% while one node holds up the rest. That
 * node then differs from the others in floating-point work or in instructions per cycle.
 */
#include <stdlib.h>

#include "lib/analysis/rule.h"

struct reading {
    double level;
    const struct node_stats *node;
};

static const struct indicator {
    int stat;
    bool is_per_core;
    bool is_work; /* the others wait for a node with more of it; else for one with less */
    const char *unit;
} indicators[] = {
    {JOB_GFLOPS, true, true, " GFLOP/s per core"},
    {JOB_IPC, false, false, " instructions per cycle"},
    {STAT_CPU_PCT, false, true, "% CPU use"},
};

static int compare_readings(const void *left, const void *right)
{
    const struct reading *a = left;
    const struct reading *b = right;
    const int order = (a->level > b->level) - (a->level < b->level);

    return order != 0 ? order : (a->node > b->node) - (a->node < b->node);
}

static void judge_readings(struct rule_context *context, const struct indicator *indicator,
                           const struct reading *sorted, size_t count)
{
    const struct reading *top = &sorted[count - 1];
    const double median = sorted[(count - indicator->is_work) / 2].level;
    const double above = 100 * (1 - median / top->level);
    const double below = median > 0 ? 100 * (1 - sorted->level / median) : 0;
    const struct reading *outlier = above > below ? top : sorted;
    const bool is_overloaded = outlier == top && indicator->is_work;
    double sum = 0;

    if (!(fmax(above, below) >= context->thresholds->imbalance) ||
        (indicator->stat == JOB_GFLOPS && top->level < context->thresholds->core_gflops))
        return;
    for (size_t i = 0; i < count; i++)
        sum += sorted[i].level;
    rule_report(context, fmax(above, below), context->thresholds->imbalance,
                "The %s is %s, with %s%s against %s on %s.",
                is_overloaded    ? "overloaded node"
                : outlier == top ? "odd node"
                                 : "straggler",
                rule_name_node(context, outlier->node), quantity_number(outlier->level).text,
                indicator->unit, quantity_number(median).text,
                count > 2 ? "the typical node" : sorted[outlier == sorted].node->name);
    rule_advise(context, is_overloaded ? "The others wait for it. Divide the work more evenly."
                         : outlier == top
                             ? "Its work differs from theirs. Check how the work is divided."
                             : "Check how the work is divided. If that node lags in other jobs "
                               "too, tell the administrators.");
    rule_impact(context, indicator->is_work ? IMPACT_WASTED : IMPACT_AFFECTED,
                rule_cpu_use(context).job_share *
                    (indicator->is_work ? 1 - sum / (double)count / top->level : 1),
                0);
}

static void judge_indicator(struct rule_context *context, const struct indicator *indicator)
{
    VECTOR(struct reading) readings = {0};

    FOR_EACH_NODE (node, context->stats) {
        const double level =
            rule_level(context, node, indicator->stat) / (indicator->is_per_core ? node->cores : 1);

        if (!isnan(level) && !rule_is_idle(context, node))
            VECTOR_PUSH(&readings, (struct reading){level, node});
    }
    VECTOR_SORT(&readings, compare_readings);
    if (readings.count >= 2)
        judge_readings(context, indicator, readings.items, readings.count);
    free(readings.items);
}

static void judge(struct rule_context *context)
{
    const char *no_counters = "not measured";
    bool has_counters = false;

    if (context->stats->node_count < 2)
        return;
    for (const struct indicator *indicator = indicators;
         indicator < indicators + COUNT_OF(indicators); indicator++) {
        const bool is_counter = indicator->stat != STAT_CPU_PCT;

        if (!rule_can_use(context, indicator->stat)) {
            if (is_counter && context->verdict->reason != NULL)
                no_counters = context->verdict->reason;
            continue;
        }
        has_counters |= is_counter;
        if (is_counter || !rule_feeds_gpus(context))
            judge_indicator(context, indicator);
        if (context->verdict->status == VERDICT_FOUND)
            return;
    }
    context->verdict->status = VERDICT_CLEAR;
    if (!has_counters)
        rule_skip(context, no_counters);
}

DEFINE_RULE(node_imbalance, .title = "Imbalance between nodes");
