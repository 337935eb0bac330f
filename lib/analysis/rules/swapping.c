#include "lib/analysis/rule.h"

static double swapped(const struct hearing *hearing, const struct node_facts *node)
{
    return rule_level(hearing, node, JOB_SWAP_BYTES);
}

static void judge(struct hearing *hearing)
{
    const struct node_facts *node = rule_find_worst(hearing, swapped);

    if (!rule_can_use(hearing, JOB_SWAP_BYTES) || node == NULL ||
        swapped(hearing, node) < hearing->limits->swap)
        return;

    const struct cpu_use use = rule_cpu_use(hearing);
    const double need = swapped(hearing, node) + node->level[JOB_PEAK_USED_BYTES];
    rule_find(hearing, swapped(hearing, node), hearing->limits->swap,
              "On %s, up to %s of its memory was in swap.", rule_blame(hearing, node),
              quantity_bytes(swapped(hearing, node)).text);
    if (100 * use.wanted < hearing->limits->cpu_use * use.cores && !rule_feeds_gpus(hearing))
        rule_stake(hearing, STAKE_WASTED, use.job_part * (1 - use.wanted / use.cores), 0);
    else
        rule_stake(hearing, STAKE_AFFECTED, 1, 1);
    if (need * hearing->limits->memory_headroom > node->level[JOB_MEM_LIMIT_BYTES]) {
        rule_advise(hearing, "Swap is far slower than memory. Ask for more.");
        rule_suggest_memory(hearing, need);
    } else {
        rule_advise(hearing, "The node itself was short of memory. Tell the administrators.");
    }
}

const struct rule rule_swapping = {
    .name = "swapping",
    .title = "Swapping",
    .judge = judge,
    .explains = RULE_BIT(memory_excess) | RULE_BIT(idle_cores) | RULE_BIT(io_bound),
};
