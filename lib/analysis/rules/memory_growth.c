#include "lib/analysis/rule.h"

/* The run is cut into stages. The first, in which any program grows, is left out. */
#define STAGES 6
#define STAGE_PARTS (COURSE_PARTS / STAGES)

static double stage_level(const struct node_facts *node, int stage)
{
    double sum = 0;
    double count = 0;

    for (int part = stage * STAGE_PARTS; part < (stage + 1) * STAGE_PARTS; part++) {
        sum += fmax(node->memory[part], 0);
        count += !isnan(node->memory[part]);
    }
    return count > 0 ? sum / count : NAN;
}

/* Bytes from the second stage to the last, if each stage brought a fair part of them. */
static double steady_rise(const struct hearing *hearing, const struct node_facts *node)
{
    const double first = stage_level(node, 1);
    const double rise = stage_level(node, STAGES - 1) - first;

    for (int stage = 2; stage < STAGES; stage++) {
        if (!(stage_level(node, stage) - stage_level(node, stage - 1) >= rise / (STAGES - 2) / 4))
            return NAN;
    }
    return !isnan(rule_level(hearing, node, JOB_MEM_USED_BYTES)) && rise > 0 &&
                   rise >= hearing->limits->growth_size &&
                   100 * rise >= hearing->limits->growth * first
               ? rise
               : NAN;
}

static void judge(struct hearing *hearing)
{
    const struct node_facts *node = rule_find_worst(hearing, steady_rise);

    if (!rule_can_use(hearing, JOB_MEM_USED_BYTES) || node == NULL)
        return;

    const double rise = steady_rise(hearing, node);
    const double per_second = rise / (hearing->facts->seconds * (STAGES - 2) / STAGES);
    const double left =
        (node->level[JOB_MEM_LIMIT_BYTES] - node->level[JOB_PEAK_USED_BYTES]) / per_second;
    rule_find(hearing, rise, hearing->limits->growth_size,
              "On %s, its memory grew throughout the run, by %s an hour%s%s.",
              rule_blame(hearing, node), quantity_bytes(3600 * per_second).text,
              left >= 1 ? "; that would reach its limit in another " : "",
              left >= 1 ? quantity_seconds(round(left)).text : "");
    rule_advise(hearing, "Look for a leak, or for results that pile up.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 1);
}

const struct rule rule_memory_growth = {
    .name = "memory_growth",
    .title = "Steady memory growth",
    .judge = judge,
    .explains = RULE_BIT(memory_excess),
};
