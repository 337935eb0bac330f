#include "lib/analysis/rule.h"

static void judge(struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;
    const struct thresholds *limits = hearing->limits;
    const double given = facts->mem_bytes / facts->node_count;
    double need = 0;
    double cores = 0;
    bool shares_nodes = false;

    if (!facts->is_slurms || !rule_can_use(hearing, JOB_PEAK_USED_BYTES) || !(given > 0))
        return;
    FOR_EACH_NODE (node, facts) {
        if (!node->is_vacant && isnan(rule_level(hearing, node, JOB_PEAK_USED_BYTES)))
            need = INFINITY;
        need = fmax(need, rule_memory_need(node));
        cores += node->cores;
        shares_nodes |= !node->is_vacant && !(node->cores >= node->level[JOB_NODE_CORES] &&
                                              node->level[JOB_NODE_JOBS] == 1);
    }
    /* One node that was not seen could need it all. */
    if (isinf(need) || (double)facts->nodes.count < facts->node_count) {
        rule_cannot(hearing, "low coverage");
        return;
    }
    if (!shares_nodes || 100 * need >= limits->memory_use * given ||
        given - need < limits->memory_slack || facts->mem_bytes <= limits->memory_per_core * cores)
        return;
    if (!facts->has_completed) {
        rule_cannot(hearing, "it has not completed");
        return;
    }
    rule_find(hearing, 100 * need / given, limits->memory_use,
              "It needed %s of the %s that it held%s.", quantity_bytes(need).text,
              quantity_bytes(given).text, facts->node_count > 1 ? " on each node" : "");
    rule_advise(hearing, "With less it starts sooner, and leaves room for others.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 0);
    hearing->verdict->memory_gib_hours =
        (given - need) * facts->node_count / GIB * facts->seconds / 3600;
    rule_suggest_memory(hearing, need);
}

const struct rule rule_memory_excess = {
    .name = "memory_excess",
    .title = "Too much memory asked",
    .judge = judge,
};
