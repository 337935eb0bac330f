/* When samples are due and which timestamp each one gets. The caller reads the clocks. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SCHEDULE_H
#define GRIDLOG_COLLECTOR_SAMPLER_SCHEDULE_H

#include <stddef.h>
#include <stdint.h>

#define SCHEDULE_RUNS 128

struct moment {
    int64_t wall_ms;
    int64_t boot_ms; /* it never steps, and goes on during suspend */
};

struct interval {
    int64_t at;
    int64_t span;
};

/* Timestamps that have been used: first, first + step, and so on up to last. */
struct schedule_run {
    int64_t first;
    int64_t last;
    int64_t step;
};

/* Zero it, set `read_boot_ms` to the time of the baseline, and plan. */
struct schedule {
    int64_t epoch_ms;
    int64_t due_ms; /* by the wall clock */
    int64_t read_boot_ms;
    int64_t greatest_at;
    struct schedule_run runs[SCHEDULE_RUNS]; /* a ring of the latest */
    size_t run_count;
};

/* Sets `due_ms` to the next multiple of the epoch that leaves an interval worth measuring. */
void schedule_plan(struct schedule *schedule, int64_t epoch_ms, struct moment now);

/*
 * Ends an interval with a reading taken now. One that is due and punctual gets its boundary, any
 * other the time now. A time that was used before moves on to the next free millisecond.
 */
struct interval schedule_take(struct schedule *schedule, struct moment now);

#endif
