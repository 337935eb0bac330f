/* Turns perf counts into the fields of a line. The formulas are in docs/metrics.md. */
#ifndef GRIDLOG_COLLECTOR_PERF_FIGURES_H
#define GRIDLOG_COLLECTOR_PERF_FIGURES_H

#include "collector/perf/perf_reader.h"
#include "collector/sampler/sample.h"

/* The time that some CPUs were busy, and all of their time. Zero it to begin. */
struct busy_time {
    int64_t busy_us;
    int64_t all_us;
};

void busy_time_add(struct busy_time *time, const struct sample *sample, size_t cpu);

/* The time to divide cycles by, or ABSENT if it is too short for the kernel's ticks. */
int64_t busy_time_for_clock(struct busy_time time);

/* For a node whose idle CPUs spin: the roles that this spoils, or 0 if the CPUs were busy. */
unsigned busy_time_spoiled_roles(struct busy_time time);

/* In the field's unit. A figure that is not finite is a gap. */
void figure_set(struct record *record, int field, double figure);

/* Sets the fields of a node, socket or job line that come from the cores' events. */
void figures_set_cores(struct record *record, const struct counts *counts, struct clocks window,
                       int64_t busy_us);

/* Sets the node's line and each socket's, from counts as perf_reader_collect gives them. */
void figures_set_node(struct sample *sample, const struct counts *sockets, struct clocks window,
                      bool idle_spins);

#endif
