#include "lib/analysis/rule.h"

static void judge(struct hearing *hearing)
{
    const double busy = rule_mean(hearing, JOB_GPU_BUSY_PCT);
    const double cards = rule_mean(hearing, JOB_GPUS);

    if (!(hearing->facts->gpus > 0) || !rule_can_use(hearing, JOB_GPU_BUSY_PCT) ||
        busy >= hearing->limits->gpu_use)
        return;
    rule_find(hearing, busy, hearing->limits->gpu_use, "Its %s had work for %s of the time.",
              quantity_count(hearing->facts->gpus, "GPU").text, quantity_percent(busy).text);
    rule_advise(hearing, "Feed them faster, with larger batches or more loader threads%s.",
                cards >= 2 ? ", or try fewer" : ", or use a smaller card");
    rule_stake(hearing, STAKE_WASTED, 0, 1 - busy / 100);
}

const struct rule rule_gpu_underused = {
    .name = "gpu_underused",
    .title = "Underused GPU",
    .judge = judge,
};
