/* Reads what some perf groups have counted since the last time, scaled for multiplexing. */
#ifndef GRIDLOG_COLLECTOR_PERF_PERF_READER_H
#define GRIDLOG_COLLECTOR_PERF_PERF_READER_H

#include "collector/perf/perf_group.h"

/* Elapsed time, and its parts with the counters running and suspended. */
struct clocks {
    int64_t wall_ns;
    int64_t awake_ns;
    int64_t suspended_ns;
};

/* Weighted, and scaled to the whole window. Zero it to begin. */
struct counts {
    double amounts[QUANTITIES];
    unsigned counted; /* the roles that some group gave */
    unsigned invalid; /* the quantities that some group failed to give */
    double missed;    /* the greatest share of the window in which a hardware event did not run */
};

struct cursor {
    size_t group;
    struct reading reading;
};

/* Zero it, and set `groups`. */
struct perf_reader {
    struct perf_groups *groups;
    VECTOR(struct cursor) cursors;
};

/* Takes in a group, from its latest reading on. */
void perf_reader_add(struct perf_reader *reader, size_t group);

void perf_reader_read(const struct perf_reader *reader);

/*
 * Adds what came up to the latest readings to each socket's counts. A group of no known socket
 * adds to the entry after them. False if a group has stopped for good, and must be opened again.
 */
bool perf_reader_collect(struct perf_reader *reader, const struct plan *plan, struct clocks window,
                         struct counts *sockets, size_t socket_count);

void perf_reader_release(struct perf_reader *reader);

void counts_add(struct counts *sum, const struct counts *counts);

/* NAN if it is not known. */
double counts_get(const struct counts *counts, enum quantity quantity);

struct clocks clocks_between(struct clocks start, struct clocks end);

#endif
