/* Finds a job that works on some of its nodes and leaves others idle. */
#include <stdlib.h>

#include "lib/analysis/rule.h"
#include "lib/base/hostlist.h"

static void report(struct rule_context *context, const char **names, size_t idle, double idle_cpus)
{
    const struct job_stats *stats = context->stats;
    char *list = hostlist_compress(names, idle);

    context->verdict->host = names[0];
    rule_report(context, (double)idle, 1, "%zu of its %s did nothing: %.200s.", idle,
                quantity_count(stats->node_count, "node").text, list);
    rule_advise(context, "Start the program on all of them with srun, or ask for fewer.");
    rule_impact(context, IMPACT_WASTED, idle_cpus / stats->cpus, (double)idle / stats->node_count);
    rule_suggest_less(context, RESOURCE_NODES);
    free(list);
}

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    VECTOR(const char *) idle = {0};
    double idle_cpus = 0;
    bool any_works = false;

    if (stats->node_count < 2 || !rule_can_use(context, STAT_CORES_BUSY))
        return;
    if (stats->origin != KNOWN_FROM_NODES) {
        rule_skip(context, "not measured");
        return;
    }
    FOR_EACH_NODE (node, stats) {
        if (rule_is_idle(context, node)) {
            VECTOR_PUSH(&idle, node->name);
            idle_cpus += node->cpus;
        } else {
            any_works |= !isnan(rule_level(context, node, STAT_CORES_BUSY));
        }
    }
    if (idle.count > 0 && any_works)
        report(context, idle.items, idle.count, idle_cpus);
    free((void *)idle.items);
}

DEFINE_RULE(idle_nodes, .title = "Idle nodes", .adds_to_waste = true,
            .supersedes = RULE_BIT(spread_thin));
