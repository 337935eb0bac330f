/*
 * Writes a cluster's host and job counters, as changes summed at each width in counter_widths.
 * Changes commute, so lines can come in any order, and a count as of any time is the sum of a few
 * hundred rows at most.
 */
#ifndef GRIDLOG_STORE_WRITE_COUNTERS_H
#define GRIDLOG_STORE_WRITE_COUNTERS_H

#include "lib/store/db/db.h"
#include "lib/store/read/grid.h"

struct counter_change {
    int64_t cluster;
    int64_t at;
    int64_t amount;
    enum grid_counter counter;
};

typedef VECTOR(struct counter_change) counter_changes;

/* Notes a change, unless it is nothing or comes NEVER. */
void counters_change(counter_changes *changes, int64_t cluster, int64_t at,
                     enum grid_counter counter, int64_t amount);

void counters_write(struct db *db, counter_changes *changes);

#endif
