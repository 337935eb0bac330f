/* Sums up a cluster's cores and GPUs as lines come: those that Slurm lists, and those at work. */
#ifndef GRIDLOG_STORE_WRITE_RESOURCES_H
#define GRIDLOG_STORE_WRITE_RESOURCES_H

#include "lib/base/hash_map.h"
#include "lib/store/db/db.h"
#include "lib/store/db/resource_columns.h"

/* Zero it to begin. */
struct resource_changes {
    void *capacity; /* these two are trees of the rows to add to */
    void *load;
    struct hash_map partition_lists;
    int64_t frozen_until; /* earlier capacity stays as it is */
};

/* What one listing says of its node. */
struct node_capacity {
    const char *partitions; /* it lasts until resources_write */
    int64_t of[CAPACITY_COLUMN_COUNT];
};

struct node_capacity resources_of_listing(struct resource_changes *changes,
                                          const struct record *listing);

/* The same from these columns of `listing_samples`. */
#define RESOURCES_LISTING_COLUMNS "listed, drained, state, partitions, cpus, gpus"
struct node_capacity resources_of_row(struct resource_changes *changes, struct db_rows *rows,
                                      int first);

/*
 * What a pruned listing added cannot be taken back. So the capacity is frozen for as long as any of
 * them held, and one that a repair brings back does not count again.
 */
int64_t resources_frozen_until(struct db *db);

/* Prepares to prune the listings before a time. Returns that time, or an earlier one to use. */
int64_t resources_freeze(struct db *db, int64_t before);

/* Counts a node in [from, to), or with a sign of -1 takes that back. */
void resources_add_node(struct resource_changes *changes, int64_t cluster,
                        const struct node_capacity *node, int64_t from, int64_t to, int64_t sign);

/* A count of cores or GPUs, cut so that sums cannot overflow. */
int64_t resources_count_on_node(int64_t count);

/* Adds to the load of each whole minute in (from, to]. */
void resources_add_load(struct resource_changes *changes, int64_t cluster, int64_t from, int64_t to,
                        const int64_t of[LOAD_COLUMN_COUNT]);

/* For a migration: adds what the stored samples and listings say. */
void resources_recall(struct db *db, struct resource_changes *changes);

/* It leaves the changes empty. */
void resources_write(struct db *db, struct resource_changes *changes);

#endif
