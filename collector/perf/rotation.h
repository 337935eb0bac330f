/*
 * Slows the kernel's rotation of events that do not fit the counters, which otherwise interrupts
 * each CPU at every tick. The interval is the PMU's, and so applies to every other tool too.
 */
#ifndef GRIDLOG_COLLECTOR_PERF_ROTATION_H
#define GRIDLOG_COLLECTOR_PERF_ROTATION_H

#include "collector/perf/perf_group.h"

struct slowed_pmu {
    char *path; /* of its interval */
    int64_t usual_ms;
};

/* Zero it to begin. */
struct rotation {
    VECTOR(struct slowed_pmu) pmus;
    bool is_checked;
};

/* Sets the interval of each PMU on which one of the running groups has had to wait. */
void rotation_slow(struct rotation *rotation, const struct reader *reader,
                   struct perf_groups *groups, int64_t interval_ms);

/* Gives the PMUs their usual intervals back, and zeroes it. */
void rotation_restore(struct rotation *rotation);

#endif
