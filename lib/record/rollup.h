/* Accumulates one field over several samples by its rollup rule, in any order. */
#ifndef GRIDLOG_RECORD_ROLLUP_H
#define GRIDLOG_RECORD_ROLLUP_H

#include "lib/record/record.h"

/* By enum rollup. */
extern const char *const rollup_names[];

/* Zero it to begin. */
struct rollup_value {
    wide_int amount; /* for a mean, the sum of value times weight */
    int64_t weight;  /* for a sum or mean, the weights' sum; for the newest, its weight */
    bool is_set;
    bool is_too_great;
};

/* An absent value is left out. The newest is the one of greatest weight, or the last of those. */
void rollup_add(struct rollup_value *rollup, enum rollup rule, int64_t value, int64_t weight);

void rollup_merge(struct rollup_value *rollup, enum rollup rule, const struct rollup_value *other);

/* ABSENT if it had no value, or the result would pass 2^63-1. A mean of no weight is 0. */
int64_t rollup_result(const struct rollup_value *rollup, enum rollup rule);

#endif
