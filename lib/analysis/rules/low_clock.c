#include "lib/analysis/rule.h"

/* A core that mostly rests is meant to slow down. */
static double slowness(const struct hearing *hearing, const struct node_facts *node)
{
    return node->level[FACT_CPU_PCT] >= hearing->limits->cpu_use
               ? -rule_level(hearing, node, JOB_CLOCK_GHZ)
               : NAN;
}

static void judge(struct hearing *hearing)
{
    const struct node_facts *slowest = rule_find_worst(hearing, slowness);
    double sum = 0;
    double others = 0;

    if (!rule_can_use(hearing, JOB_CLOCK_GHZ) || slowest == NULL)
        return;
    FOR_EACH_NODE (node, hearing->facts) {
        if (node != slowest && !isnan(slowness(hearing, node))) {
            sum += node->level[JOB_CLOCK_GHZ];
            others++;
        }
    }

    const double ghz = slowest->level[JOB_CLOCK_GHZ];
    const double usual = others > 0 ? sum / others : NAN;
    const double least = usual * (1 - hearing->limits->clock_lag / 100);
    if (ghz < least)
        rule_find(
            hearing, ghz, least, "The busy cores of %s ran at %s GHz, the other nodes' at %s.",
            rule_blame(hearing, slowest), quantity_number(ghz).text, quantity_number(usual).text);
    else if (ghz < hearing->limits->clock_ghz)
        rule_find(hearing, ghz, hearing->limits->clock_ghz, "The busy cores of %s ran at %s GHz.",
                  rule_blame(hearing, slowest), quantity_number(ghz).text);
    rule_advise(hearing, "Unless it set --cpu-freq, tell the administrators: the node may be "
                         "throttled.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 0);
}

const struct rule rule_low_clock = {
    .name = "low_clock",
    .title = "Low clock rate",
    .judge = judge,
};
