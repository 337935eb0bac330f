/* Resamples a profile's buckets, which vary in length, into bins of equal length. */
#ifndef GRIDLOG_ANALYSIS_BINS_H
#define GRIDLOG_ANALYSIS_BINS_H

#include "lib/store/read/profiles.h"

struct bin {
    double amount[SERIES_COUNT];
    double ms[SERIES_COUNT];
};

struct bins {
    int64_t start;
    double width_ms;
    size_t count;
    struct bin *items; /* the caller's */
};

/* A bucket_visitor, whose context is the bins. */
void bins_add(void *bins, const struct profile_bucket *bucket);

/* NAN where less than this much time was measured. */
double bins_level(const struct bins *bins, size_t bin, enum series_id series, double least_ms);

#endif
