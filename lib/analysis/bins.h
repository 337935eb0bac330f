/* Slices of a profile, shared out over equal lengths of time. */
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

void bins_clear(struct bins *bins);

/* A slice_visitor, whose context is the bins. */
void bins_add(void *bins, const struct slice *slice);

/* NAN where less than this much time was measured. */
double bins_level(const struct bins *bins, size_t bin, enum trace trace, double least_ms);

#endif
