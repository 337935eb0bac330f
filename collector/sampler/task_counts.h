/* The counts of finished tasks that make up the collector's own `tasks` sample. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_TASK_COUNTS_H
#define GRIDLOG_COLLECTOR_SAMPLER_TASK_COUNTS_H

#include "lib/record/record.h"

/* Zero it to begin. */
struct task_counts {
    int64_t completed;
    int64_t failed;

    /* Since the previous sample. */
    int64_t recent;
    wide_int duration_ms;
    int64_t longest_ms;
    int64_t input_bytes;
    int64_t output_bytes;
};

/* The bytes may be ABSENT, which makes their sum a gap. */
void task_counts_add(struct task_counts *counts, bool failed, int64_t duration_ms,
                     int64_t input_bytes, int64_t output_bytes);

/* Begins a `tasks` record with the counts, and starts a new interval. */
void task_counts_take(struct task_counts *counts, struct record *sample);

#endif
