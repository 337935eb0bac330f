/*
 * Adds samples of nodes and GPUs to `load_minutes`. A node or card counts once in a minute: where
 * its samples overlap, after a clock step or from two collectors, by the one that ends first.
 */
#ifndef GRIDLOG_STORE_WRITE_LOAD_MINUTES_H
#define GRIDLOG_STORE_WRITE_LOAD_MINUTES_H

#include "lib/store/db/tables.h"
#include "lib/store/write/resources.h"

/* A sample, as far as the load needs it. */
struct load_interval {
    int64_t host;
    int64_t card; /* 0 for a node */
    int64_t at;
    int64_t span;
    int64_t count;
    int64_t busy_pct;
    int64_t cluster; /* ABSENT if it is counted already */
};

typedef VECTOR(struct load_interval) load_intervals;

bool load_minutes_takes(const struct kind *kind);

/* Call it before the samples are stored. Returns the stored ones that may overlap them. */
load_intervals load_minutes_read_near(struct db *db, const host_samples *samples);

/* Adds a new sample that was stored, perhaps in the place of another. */
void load_minutes_add(load_intervals *intervals, int64_t cluster, const struct host_sample *sample);

/* Counts what the new ones change, and frees the intervals. */
void load_minutes_count(struct resource_changes *changes, const struct kind *kind,
                        load_intervals *intervals);

/* For a migration: counts the stored samples. `clusters` has each host's cluster, by its id. */
void load_minutes_recall(struct db *db, struct resource_changes *changes, const id_list *clusters);

#endif
