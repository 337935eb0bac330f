#include "lib/analysis/bins.h"

#include <math.h>
#include <string.h>

void bins_clear(struct bins *bins)
{
    memset(bins->items, 0, bins->count * sizeof *bins->items);
}

void bins_add(void *context, const struct slice *slice)
{
    struct bins *bins = context;
    const double since = (double)(slice->since - bins->start) / bins->width_ms;
    const double until = (double)(slice->until - bins->start) / bins->width_ms;
    const double end = fmin(until, (double)bins->count);

    if (since >= end)
        return;
    for (size_t bin = (size_t)fmax(since, 0); (double)bin < end; bin++) {
        const double share =
            (fmin(until, (double)bin + 1) - fmax(since, (double)bin)) / (until - since);

        for (int trace = 0; trace < TRACE_COUNT; trace++) {
            bins->items[bin].ms[trace] += share * (double)slice->ms[trace];
            bins->items[bin].amount[trace] +=
                share * (double)slice->ms[trace] * slice->level[trace];
        }
    }
}

double bins_level(const struct bins *bins, size_t bin, enum trace trace, double least_ms)
{
    const double ms = bins->items[bin].ms[trace];

    return ms > 0 && ms >= least_ms ? bins->items[bin].amount[trace] / ms : NAN;
}
