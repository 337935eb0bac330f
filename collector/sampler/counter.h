/* Turns the kernel's running totals into amounts, rates and shares. ABSENT in gives ABSENT out. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_COUNTER_H
#define GRIDLOG_COLLECTOR_SAMPLER_COUNTER_H

#include "lib/base/number.h"

/* Zero it to begin. */
struct counter {
    int64_t total;
    bool known;
};

/* The rise since the last reading. ABSENT if there was none, or if the total has restarted. */
int64_t counter_advance(struct counter *counter, int64_t total);

/* The same for a total that may step back by up to `slack`: that is no rise and no restart. */
int64_t counter_advance_loosely(struct counter *counter, int64_t total, int64_t slack);

/* The last reading, or ABSENT. */
int64_t counter_total(const struct counter *counter);

/* These two are ABSENT also past 2^63-1. */
int64_t amount_add(int64_t a, int64_t b);
int64_t amount_times(int64_t amount, int64_t factor);

/* Never below 0. */
int64_t amount_less(int64_t a, int64_t b);

int64_t amount_per_second(int64_t amount, int64_t span_ms);

/* In hundredths of a percent. A little over the whole is 100%; far over it is ABSENT. */
int64_t amount_percent(int64_t part, int64_t whole);

#endif
