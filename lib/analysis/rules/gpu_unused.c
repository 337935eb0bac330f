#include "lib/analysis/rule.h"

/* The share of a card that the suggested number of cards may be expected to fill. */
#define FILL_PCT 90

/* The fewest of the node's cards that can have been idle. */
static double count_idle(const struct hearing *hearing, const struct node_facts *node)
{
    const double cards = node->level[JOB_GPUS];
    const double busy = rule_level(hearing, node, JOB_GPU_BUSY_PCT);

    if (!(cards > 0) || isnan(busy))
        return NAN;
    if (busy * cards < hearing->limits->idle || (cards == 1 && busy < hearing->limits->idle))
        return cards;
    return node->level[JOB_GPU_MIN_PCT] < hearing->limits->idle ? 1 : 0;
}

static void judge(struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;
    const struct node_facts *worst = rule_find_worst(hearing, count_idle);
    double idle = 0;
    double kept = 0;

    if (!(facts->gpus > 0) || !rule_can_use(hearing, JOB_GPU_BUSY_PCT) || worst == NULL ||
        count_idle(hearing, worst) == 0)
        return;
    FOR_EACH_NODE (node, facts) {
        const double cards = node->level[JOB_GPUS];
        const double filled = ceil(cards * node->level[JOB_GPU_BUSY_PCT] / FILL_PCT);

        idle += fmax(count_idle(hearing, node), 0);
        kept = fmax(kept, fmin(cards - count_idle(hearing, node), filled));
    }
    rule_stake(hearing, STAKE_WASTED, 0, fmin(idle / facts->gpus, 1));
    if (kept == 0) {
        rule_find(hearing, idle, 1, "It held %s and ran next to nothing there.",
                  quantity_count(facts->gpus, "GPU").text);
        rule_advise(hearing,
                    "Check that the program is built for GPUs and finds them, or leave out "
                    "--gres and --gpus.");
        return;
    }
    rule_find(hearing, idle, 1, "At least %s of its %s lay idle, as on %s.",
              quantity_number(idle).text, quantity_count(facts->gpus, "GPU").text,
              rule_blame(hearing, worst));
    rule_advise(hearing, "Give each rank a card of its own, or ask for fewer.");
    if (kept < worst->level[JOB_GPUS])
        rule_suggest(hearing, "--gres=gpu:%.0f", kept);
}

const struct rule rule_gpu_unused = {
    .name = "gpu_unused",
    .title = "Unused GPU",
    .judge = judge,
    .explains = RULE_BIT(gpu_underused),
};
