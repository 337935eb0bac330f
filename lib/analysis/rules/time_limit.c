/* Finds a job whose time limit is far longer than its run. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    const struct job_stats *stats = context->stats;
    const double seconds = stats->request.whole_seconds;
    const double used_pct = 100 * seconds / stats->time_limit;
    const double minutes = rule_round_minutes(seconds * context->thresholds->time_headroom);

    if (!(used_pct < context->thresholds->time_use) ||
        stats->time_limit - seconds < context->thresholds->time_slack ||
        60 * minutes >= stats->time_limit)
        return;
    if (!stats->has_completed) {
        rule_skip(context, "it has not completed");
        return;
    }
    rule_report(context, used_pct, context->thresholds->time_use, "It took %s of a limit of %s.",
                quantity_seconds(seconds).text, quantity_seconds(stats->time_limit).text);
    rule_advise(context, "With a shorter one it fits into gaps, and starts sooner.");
    rule_impact(context, IMPACT_RESERVED, 100 / used_pct - 1, 100 / used_pct - 1);
    rule_suggest_less(context, RESOURCE_TIME);
}

DEFINE_RULE(time_limit, .title = "Time limit far too long");
