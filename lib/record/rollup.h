/* Accumulates one field over several samples by its rollup rule, in any order. */
#ifndef GRIDLOG_RECORD_ROLLUP_H
#define GRIDLOG_RECORD_ROLLUP_H

#include "lib/record/record.h"

/* Zero it to begin. */
struct rolling {
    wide_int amount; /* for a mean, the sum of value times weight */
    int64_t weight;  /* for a sum or mean, the weights' sum; for the newest, its weight */
    bool is_set;
    bool is_too_great;
};

/* An absent value is left out. The newest is the one of greatest weight, or the last of those. */
void rolling_add(struct rolling *rolling, enum rollup rule, int64_t value, int64_t weight);

void rolling_merge(struct rolling *rolling, enum rollup rule, const struct rolling *other);

/* ABSENT if it had no value, or the result would pass 2^63-1. A mean of no weight is 0. */
int64_t rolling_result(const struct rolling *rolling, enum rollup rule);

#endif
