#include "lib/record/rollup.h"

const char *const rollup_names[] = {
    [ROLLUP_NONE] = "none",      [ROLLUP_SUM] = "sum",           [ROLLUP_MEAN] = "mean",
    [ROLLUP_LEAST] = "least",    [ROLLUP_GREATEST] = "greatest", [ROLLUP_NEWEST] = "newest",
    [ROLLUP_TOTAL] = "greatest",
};

void rollup_add(struct rollup_value *rollup, enum rollup rule, int64_t value, int64_t weight)
{
    const wide_int amount = rule == ROLLUP_MEAN ? (wide_int)value * weight : value;

    if (value != ABSENT)
        rollup_merge(rollup, rule, &(struct rollup_value){amount, weight, true, false});
}

static bool prevails(const struct rollup_value *other, enum rollup rule,
                     const struct rollup_value *rollup)
{
    if (rule == ROLLUP_LEAST)
        return other->amount < rollup->amount;
    if (rule == ROLLUP_GREATEST || rule == ROLLUP_TOTAL)
        return other->amount > rollup->amount;
    return other->weight >= rollup->weight;
}

void rollup_merge(struct rollup_value *rollup, enum rollup rule, const struct rollup_value *other)
{
    if (!other->is_set)
        return;
    if (!rollup->is_set || (rule != ROLLUP_SUM && rule != ROLLUP_MEAN)) {
        if (!rollup->is_set || prevails(other, rule, rollup))
            *rollup = *other;
        return;
    }

    const bool is_too_heavy =
        __builtin_add_overflow(rollup->weight, other->weight, &rollup->weight);
    if (is_too_heavy)
        rollup->weight = INT64_MAX;
    if (__builtin_add_overflow(rollup->amount, other->amount, &rollup->amount) ||
        other->is_too_great || (is_too_heavy && rule == ROLLUP_MEAN))
        rollup->is_too_great = true;
}

int64_t rollup_result(const struct rollup_value *rollup, enum rollup rule)
{
    if (!rollup->is_set || rollup->is_too_great)
        return ABSENT;
    if (rule != ROLLUP_MEAN)
        return rollup->amount >= 0 && rollup->amount <= INT64_MAX ? (int64_t)rollup->amount
                                                                  : ABSENT;
    return rollup->weight == 0 ? 0 : number_divide(rollup->amount, rollup->weight);
}
