#include "lib/analysis/bins.h"

#include <math.h>

void bins_add(void *context, const struct profile_bucket *bucket)
{
    struct bins *bins = context;
    const double since = (double)(bucket->since - bins->start) / bins->width_ms;
    const double until = (double)(bucket->until - bins->start) / bins->width_ms;
    const double end = fmin(until, (double)bins->count);

    if (since >= end)
        return;
    for (size_t bin = (size_t)fmax(since, 0); (double)bin < end; bin++) {
        const double share =
            (fmin(until, (double)bin + 1) - fmax(since, (double)bin)) / (until - since);

        for (int series = 0; series < SERIES_COUNT; series++) {
            bins->items[bin].ms[series] += share * (double)bucket->ms[series];
            bins->items[bin].amount[series] +=
                share * (double)bucket->ms[series] * bucket->level[series];
        }
    }
}

double bins_level(const struct bins *bins, size_t bin, enum series_id series, double least_ms)
{
    const double ms = bins->items[bin].ms[series];

    return ms > 0 && ms >= least_ms ? bins->items[bin].amount[series] / ms : NAN;
}
