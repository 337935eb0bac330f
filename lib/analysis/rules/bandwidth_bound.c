#include "lib/analysis/rule.h"

static void judge(struct hearing *hearing)
{
    double reached = 0;
    double peak = 0;
    double nodes = 0;

    if (!rule_can_use(hearing, JOB_MEM_GB_PER_S))
        return;
    FOR_EACH_NODE (node, hearing->facts) {
        if (!isnan(rule_level(hearing, node, JOB_MEM_GB_PER_S)) &&
            node->level[JOB_PEAK_GB_PER_S] > 0) {
            reached += node->level[JOB_MEM_GB_PER_S];
            peak += node->level[JOB_PEAK_GB_PER_S];
            nodes++;
        }
    }
    if (nodes == 0 || !rule_can_use(hearing, JOB_PEAK_GB_PER_S)) {
        rule_cannot(hearing, "the peak is not known");
        return;
    }
    if (100 * reached < hearing->limits->bandwidth * peak)
        return;
    rule_find(hearing, 100 * reached / peak, hearing->limits->bandwidth,
              "Its memory traffic was %s GB/s on each node, %s of the peak of %s.",
              quantity_number(reached / nodes).text, quantity_percent(100 * reached / peak).text,
              quantity_number(peak / nodes).text);
    rule_advise(hearing, "More cores on a socket will not make it faster; better reuse of cached "
                         "data would.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 0);
}

const struct rule rule_bandwidth_bound = {
    .name = "bandwidth_bound",
    .title = "Bound by memory bandwidth",
    .judge = judge,
    .explains = RULE_BIT(unvectorised),
};
