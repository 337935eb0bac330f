/* Resamples a profile's buckets, which vary in length, into bins of equal length. */
#ifndef GRIDLOG_ANALYSIS_BINS_H
#define GRIDLOG_ANALYSIS_BINS_H

#include "lib/store/read/profiles.h"

struct bin {
    double amount[TRACE_COUNT];
    double ms[TRACE_COUNT];
};

struct bins {
    int64_t start;
    double width_ms;
    size_t count;
    struct bin *items; /* the caller's */
};

/* A slice_visitor, whose context is the bins. */
void bins_add(void *bins, const struct slice *bucket);

/* NAN where less than this much time was measured. */
double bins_level(const struct bins *bins, size_t bin, enum trace series, double least_ms);

#endif
