#include "lib/analysis/rule.h"

static double shortfall(const struct hearing *hearing, const struct node_facts *node)
{
    return rule_is_idle(hearing, node) ? NAN
                                       : 100 - rule_level(hearing, node, JOB_SOCKET_BALANCE_PCT);
}

static void judge(struct hearing *hearing)
{
    const double limit = hearing->limits->imbalance;
    const struct node_facts *worst = rule_find_worst(hearing, shortfall);
    double lost_cpus = 0;

    /* With counters and no balance, it was on one socket. */
    if (hearing->facts->cpus <= hearing->facts->node_count || rule_feeds_gpus(hearing) ||
        (worst == NULL &&
         (!isnan(rule_mean(hearing, JOB_GFLOPS)) || rule_can_use(hearing, JOB_IPC))))
        return;
    if (worst == NULL || shortfall(hearing, worst) < limit)
        return;
    FOR_EACH_NODE (node, hearing->facts)
        lost_cpus +=
            shortfall(hearing, node) >= limit ? node->cpus / 2 * shortfall(hearing, node) / 100 : 0;
    rule_find(hearing, shortfall(hearing, worst), limit,
              "On %s, the cores of one socket did only %s of the work of those of another.",
              rule_blame(hearing, worst), quantity_percent(100 - shortfall(hearing, worst)).text);
    rule_advise(hearing, "Spread ranks and threads evenly over the sockets, pin them, and let each "
                         "touch its own memory first.");
    rule_stake(hearing, STAKE_WASTED, lost_cpus / hearing->facts->cpus, 0);
}

const struct rule rule_socket_imbalance = {
    .name = "socket_imbalance",
    .title = "Imbalance between sockets",
    .judge = judge,
};
