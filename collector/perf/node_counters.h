/* The node's perf counters, on every CPU and memory controller, and the clocks that scale them. */
#ifndef GRIDLOG_COLLECTOR_PERF_NODE_COUNTERS_H
#define GRIDLOG_COLLECTOR_PERF_NODE_COUNTERS_H

#include "collector/perf/perf_reader.h"
#include "collector/perf/rotation.h"
#include "collector/sampler/sample.h"

enum node_counters_state { NODE_COUNTERS_ASLEEP, NODE_COUNTERS_AWAKE, NODE_COUNTERS_SUSPENDED };

/* Zero it, and set the reader, the sample and the plan, which it owns. */
struct node_counters {
    const struct reader *reader;
    struct sample *sample;
    struct plan *plan;
    struct perf_groups groups;
    struct rotation rotation;
    enum node_counters_state state;
    struct clocks clocks;
    bool may_retry;   /* a role was dropped for a temporary cause */
    unsigned nonzero; /* the roles that have counted anything */

    size_t socket_count;    /* when it was opened */
    struct counts *sockets; /* the last result of node_counters_collect */
};

/* Opens the codes of those roles. A role that the kernel refuses anywhere leaves the plan. */
void node_counters_open(struct node_counters *node, unsigned roles);

/* Slows the rotation of events that do not fit. It acts once after each opening or restoring. */
void node_counters_slow_rotation(struct node_counters *node);

struct clocks node_counters_now(struct node_counters *node);

/* It starts and stops only the node's own groups. */
void node_counters_enter(struct node_counters *node, enum node_counters_state state);

/* Fills `sockets` from any perf_reader, and returns what perf_reader_collect does. */
bool node_counters_collect(struct node_counters *node, struct perf_reader *reader,
                           struct clocks window);

/* Closes the counters, and keeps the plan. */
void node_counters_close(struct node_counters *node);

#endif
