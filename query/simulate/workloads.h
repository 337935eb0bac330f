/* The sorts of job that a simulated cluster runs, good and wasteful. */
#ifndef GRIDLOG_QUERY_SIMULATE_WORKLOADS_H
#define GRIDLOG_QUERY_SIMULATE_WORKLOADS_H

#include "query/simulate/prng.h"

enum flaw {
    FLAW_NONE,
    FLAW_IDLE_NODES, /* only the first node works */
    FLAW_STRAGGLER,  /* the last node works, and the others mostly spin */
    FLAW_CROWDED,    /* four threads to a core */
    FLAW_SLOW_CLOCK,
    FLAW_SWAPPING,
    FLAW_ETHERNET, /* messages go past the fabric */
    FLAW_FABRIC_ERRORS,
    FLAW_LEAK,
    FLAW_STALL, /* it stops working part-way, and runs into its time limit */
    FLAW_LONG_LIMIT,
    FLAW_IO_BOUND,
};

struct workload {
    const char *name;
    int weight; /* how often it is submitted */
    int nodes;  /* the most whole nodes; 0 for a quarter of one */
    bool is_array;
    bool needs_gpus;
    enum flaw flaw;
    double cores;     /* the share of its cores that work */
    double flops;     /* the share of those cores' peak */
    double bandwidth; /* the share of their memory bandwidth */
    double vector;    /* the share of the operations that are vectorised */
    double memory;    /* the share of its request that it needs */
    double gpu;       /* how busy its GPUs are */
    const char *command;
};

const struct workload *workload_draw(struct prng *prng, bool needs_gpus);

#endif
