#include <stdlib.h>

#include "lib/analysis/rule.h"
#include "lib/base/hostlist.h"

static void report(struct hearing *hearing, const char **names, size_t idle, double idle_cpus)
{
    const struct job_stats *facts = hearing->facts;
    const double working = facts->node_count - (double)idle;
    char *list = hostlist_compress(names, idle);

    hearing->verdict->host = names[0];
    rule_find(hearing, (double)idle, 1, "%zu of its %s did nothing: %.200s.", idle,
              quantity_count(facts->node_count, "node").text, list);
    rule_advise(hearing, "Start the program on all of them with srun, or ask for fewer.");
    rule_stake(hearing, STAKE_WASTED, idle_cpus / facts->cpus, (double)idle / facts->node_count);
    rule_suggest(hearing, "--nodes=%.0f", working);
    free(list);
}

static void judge(struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;
    VECTOR(const char *) idle = {0};
    double idle_cpus = 0;
    bool any_works = false;

    if (facts->node_count < 2 || !rule_can_use(hearing, FACT_CORES_BUSY))
        return;
    if (facts->origin != KNOWN_FROM_NODES) {
        rule_cannot(hearing, "not measured");
        return;
    }
    FOR_EACH_NODE (node, facts) {
        if (rule_is_idle(hearing, node)) {
            VECTOR_PUSH(&idle, node->name);
            idle_cpus += node->cpus;
        } else {
            any_works |= !isnan(rule_level(hearing, node, FACT_CORES_BUSY));
        }
    }
    if (idle.count > 0 && any_works)
        report(hearing, idle.items, idle.count, idle_cpus);
    free((void *)idle.items);
}

const struct rule rule_idle_nodes = {
    .name = "idle_nodes",
    .title = "Idle nodes",
    .judge = judge,
    .adds_to_waste = true,
};
