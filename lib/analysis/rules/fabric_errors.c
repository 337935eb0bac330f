#include "lib/analysis/rule.h"

static double count_errors(const struct hearing *hearing, const struct node_facts *node)
{
    return round(rule_level(hearing, node, JOB_FABRIC_ERRORS) * node->seconds[JOB_FABRIC_ERRORS]);
}

static void judge(struct hearing *hearing)
{
    const struct node_facts *node = rule_find_worst(hearing, count_errors);

    if (!rule_can_use(hearing, JOB_FABRIC_ERRORS) || node == NULL ||
        count_errors(hearing, node) < fmax(hearing->limits->fabric_errors, 1))
        return;
    rule_find(hearing, count_errors(hearing, node), hearing->limits->fabric_errors,
              "The fabric ports of %s counted %s.", rule_blame(hearing, node),
              quantity_count(count_errors(hearing, node), "error").text);
    rule_advise(hearing, "A bad link slows every rank. Tell the administrators.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 1);
    rule_suggest(hearing, "--exclude=%s", node->name);
}

const struct rule rule_fabric_errors = {
    .name = "fabric_errors",
    .title = "Fabric errors",
    .judge = judge,
};
