#include "lib/record/rollup.h"

void rolling_add(struct rolling *rolling, enum rollup rule, int64_t value, int64_t weight)
{
    const wide_int amount = rule == ROLLUP_MEAN ? (wide_int)value * weight : value;

    if (value != ABSENT)
        rolling_merge(rolling, rule, &(struct rolling){amount, weight, true, false});
}

static bool prevails(const struct rolling *other, enum rollup rule, const struct rolling *rolling)
{
    if (rule == ROLLUP_LEAST)
        return other->amount < rolling->amount;
    if (rule == ROLLUP_GREATEST || rule == ROLLUP_TOTAL)
        return other->amount > rolling->amount;
    return other->weight >= rolling->weight;
}

void rolling_merge(struct rolling *rolling, enum rollup rule, const struct rolling *other)
{
    if (!other->is_set)
        return;
    if (!rolling->is_set || (rule != ROLLUP_SUM && rule != ROLLUP_MEAN)) {
        if (!rolling->is_set || prevails(other, rule, rolling))
            *rolling = *other;
        return;
    }

    const bool is_too_heavy =
        __builtin_add_overflow(rolling->weight, other->weight, &rolling->weight);
    if (is_too_heavy)
        rolling->weight = INT64_MAX;
    if (__builtin_add_overflow(rolling->amount, other->amount, &rolling->amount) ||
        other->is_too_great || (is_too_heavy && rule == ROLLUP_MEAN))
        rolling->is_too_great = true;
}

int64_t rolling_result(const struct rolling *rolling, enum rollup rule)
{
    if (!rolling->is_set || rolling->is_too_great)
        return ABSENT;
    if (rule == ROLLUP_MEAN && rolling->weight == 0)
        return 0;
    return number_divide(rolling->amount, rule == ROLLUP_MEAN ? rolling->weight : 1);
}
