/* Finds a job whose GPUs are idle for most of the time. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    const double busy = rule_mean(context, JOB_GPU_BUSY_PCT);
    const double cards = rule_mean(context, JOB_GPUS);

    if (!(context->stats->gpus > 0) || !rule_can_use(context, JOB_GPU_BUSY_PCT) ||
        busy >= context->thresholds->gpu_use)
        return;
    rule_report(context, busy, context->thresholds->gpu_use, "Its %s had work for %s of the time.",
                quantity_count(context->stats->gpus, "GPU").text, quantity_percent(busy).text);
    rule_advise(context, "Supply work faster, with larger batches or more loader threads%s.",
                cards >= 2 ? ", or try fewer cards" : "");
    rule_impact(context, IMPACT_WASTED, 0, 1 - busy / 100);
}

DEFINE_RULE(gpu_underused, .title = "Underused GPU");
