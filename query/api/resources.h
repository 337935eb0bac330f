/* The cores and GPUs of `stats` and `series`: in all, allocated, used and down. */
#ifndef GRIDLOG_QUERY_API_RESOURCES_H
#define GRIDLOG_QUERY_API_RESOURCES_H

#include "lib/store/read/grid.h"
#include "query/api/reply.h"

/* These four of cores, and then the same of GPUs. */
enum { RESOURCE_TOTAL, RESOURCE_ALLOCATED, RESOURCE_USED, RESOURCE_DOWN, RESOURCE_MEASURES };
#define RESOURCE_KEY_COUNT (2 * RESOURCE_MEASURES)

extern const char *const resource_keys[RESOURCE_KEY_COUNT];

/*
 * Puts an array for each key: the clusters' sums at these times, at which the counters were
 * these. A time that is ABSENT gives nulls.
 */
void resources_put_columns(struct store *store, const grid_clusters *clusters, const int64_t *times,
                           const struct grid_counts *counts, size_t count, json_object *reply);

#endif
