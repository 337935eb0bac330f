#include "lib/analysis/rule.h"

static void judge(struct hearing *hearing)
{
    const struct job_stats *facts = hearing->facts;
    const double used_pct = 100 * facts->seconds / facts->time_limit;
    const double wanted = facts->seconds * hearing->limits->time_headroom / 60;
    const double step = wanted > 120 ? 30 : wanted > 10 ? 5 : 1;
    const double minutes = step * ceil(wanted / step);

    if (!(used_pct < hearing->limits->time_use) ||
        facts->time_limit - facts->seconds < hearing->limits->time_slack ||
        60 * minutes >= facts->time_limit)
        return;
    if (!facts->has_completed) {
        rule_cannot(hearing, "it has not completed");
        return;
    }
    rule_find(hearing, used_pct, hearing->limits->time_use, "It took %s of a limit of %s.",
              quantity_seconds(facts->seconds).text, quantity_seconds(facts->time_limit).text);
    rule_advise(hearing, "With a shorter one it fits into gaps, and starts sooner.");
    rule_stake(hearing, STAKE_RESERVED, 100 / used_pct - 1, 100 / used_pct - 1);
    rule_suggest(hearing, "--time=%02.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60));
}

const struct rule rule_time_limit = {
    .name = "time_limit",
    .title = "Time limit far too long",
    .judge = judge,
};
