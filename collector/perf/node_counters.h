/* The node's own counters, on every CPU and memory controller, and the clocks that scale them. */
#ifndef GRIDLOG_COLLECTOR_PERF_NODE_COUNTERS_H
#define GRIDLOG_COLLECTOR_PERF_NODE_COUNTERS_H

#include "collector/perf/perf_reader.h"
#include "collector/sampler/sample.h"

enum panel_state { NODE_COUNTERS_ASLEEP, NODE_COUNTERS_AWAKE, NODE_COUNTERS_SUSPENDED };

/* Zero it, and set the reader, the sample and the plan, which it owns. */
struct node_counters {
    const struct reader *reader;
    struct sample *sample;
    struct plan *plan;
    struct perf_group meter;
    enum panel_state state;
    struct clocks clocks;
    bool may_do_better; /* a role was dropped for a cause that can pass */
    unsigned proven;    /* the roles that have counted anything */

    size_t socket_count; /* when it was opened */
    struct counts
        *sockets; /* what node_counters_collect gave last, as perf_reader_collect gives it */
};

/* Opens the codes of those roles. A role that the kernel refuses anywhere leaves the plan. */
void node_counters_open(struct node_counters *panel, unsigned roles);

struct clocks node_counters_now(struct node_counters *panel);

/* It starts and stops only the panel's own meter. */
void node_counters_enter(struct node_counters *panel, enum panel_state state);

/* Fills `sockets` from any gauge, and returns what perf_reader_collect does. */
bool node_counters_collect(struct node_counters *panel, struct perf_reader *gauge,
                           struct clocks window);

/* Closes the counters, and keeps the plan. */
void node_counters_close(struct node_counters *panel);

#endif
