/* Reads a cluster's cores and GPUs over time: those that Slurm listed, and those at work. */
#ifndef GRIDLOG_STORE_READ_RESOURCES_H
#define GRIDLOG_STORE_READ_RESOURCES_H

#include "lib/store/db/resource_columns.h"
#include "lib/store/read/grid.h"

/* It holds until the next. */
struct capacity_step {
    int64_t at;
    int64_t of[CAPACITY_COLUMN_COUNT];
    wide_int ms_before[CAPACITY_COLUMN_COUNT]; /* since the first step */
};

typedef VECTOR(struct capacity_step) capacity_steps;

/* The nodes that are in the same partitions. */
struct node_set {
    char *partitions; /* with commas between */
    capacity_steps steps;
};

struct capacity {
    VECTOR(struct node_set) sets;
    capacity_steps whole;
};

/* Right for the times in [from, to]. */
struct capacity capacity_read(struct store *store, int64_t cluster, int64_t from, int64_t to);
void capacity_free(struct capacity *capacity);

/* The step in force, moved on to that time; zeros before the first. */
struct capacity_step capacity_at(const capacity_steps *steps, int64_t at);

/* Busy cores and GPUs in LOAD_UNIT; ABSENT where no host measured them. */
struct load {
    int64_t cores;
    int64_t gpus;
};

/* Adds to loads[i] the load shortly before times[i], unless that is ABSENT. */
void load_add(struct store *store, int64_t cluster, const int64_t *times, size_t count,
              struct load *loads);

#endif
