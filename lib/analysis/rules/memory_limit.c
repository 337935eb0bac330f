#include "lib/analysis/rule.h"

static double fullness(const struct hearing *hearing, const struct node_facts *node)
{
    (void)hearing;
    return 100 * node->level[JOB_PEAK_USED_BYTES] / node->level[JOB_MEM_LIMIT_BYTES];
}

static void judge_kill(struct hearing *hearing, const struct figure *kills)
{
    const struct job_stats *facts = hearing->facts;
    const struct node_facts *node = kills->total > 0 ? kills->greatest : NULL;
    const double given = node != NULL && node->level[JOB_MEM_LIMIT_BYTES] > 0
                             ? node->level[JOB_MEM_LIMIT_BYTES]
                             : facts->mem_bytes / facts->node_count;
    const bool is_sized = given > 0;

    rule_find(hearing, 100, hearing->limits->memory_full, "It ran out of memory%s%s%s%s.",
              node != NULL ? " on " : "", node != NULL ? rule_blame(hearing, node) : "",
              is_sized ? " with a limit of " : "", is_sized ? quantity_bytes(given).text : "");
    rule_advise(hearing, "Ask for more; how much it needs is not known.");
    rule_stake(hearing, facts->ran_out_of_memory ? STAKE_WASTED : STAKE_AFFECTED, 1, 1);
    if (is_sized)
        rule_suggest_memory(hearing, 2 * given / hearing->limits->memory_headroom);
}

/* A kill, or a peak that was reached, is a fact however little else was measured. */
static void judge(struct hearing *hearing)
{
    const struct figure kills = job_stats_figure(hearing->facts, JOB_TOTAL_OOM_KILLS);
    const struct node_facts *node = rule_find_worst(hearing, fullness);
    double need = 0;

    if (kills.total > 0 || hearing->facts->ran_out_of_memory) {
        judge_kill(hearing, &kills);
        return;
    }
    if (!rule_can_judge_run(hearing) || !rule_can_use(hearing, JOB_PEAK_USED_BYTES) ||
        node == NULL || fullness(hearing, node) < hearing->limits->memory_full)
        return;
    rule_find(hearing, fullness(hearing, node), hearing->limits->memory_full,
              "It needed %s on %s, %s of its limit of %s.",
              quantity_bytes(node->level[JOB_PEAK_USED_BYTES]).text, rule_blame(hearing, node),
              quantity_percent(fullness(hearing, node)).text,
              quantity_bytes(node->level[JOB_MEM_LIMIT_BYTES]).text);
    rule_advise(hearing, "A little more would have ended it.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 1);
    FOR_EACH_NODE (each, hearing->facts)
        need = fmax(need, each->level[JOB_PEAK_USED_BYTES] + fmax(each->level[JOB_SWAP_BYTES], 0));
    rule_suggest_memory(hearing, need);
}

const struct rule rule_memory_limit = {
    .name = "memory_limit",
    .title = "Near or past the memory limit",
    .judge = judge,
    .explains = RULE_BIT(memory_excess),
    .takes_any_run = true,
};
