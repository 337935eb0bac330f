/*
 * The grid counters, kept as changes: at each millisecond at which one changed, and summed by
 * minute, hour, day and 32 days. Changes commute, so lines can come in any order, and a count as
 * of any time is the sum of a few hundred rows at most.
 */
#ifndef GRIDLOG_STORE_WRITE_COUNTERS_H
#define GRIDLOG_STORE_WRITE_COUNTERS_H

#include "lib/store/db/db.h"
#include "lib/store/read/grid.h"

#define COUNTER_WIDTH_COUNT 5
extern const int64_t counter_widths[COUNTER_WIDTH_COUNT];

struct counter_change {
    int64_t cluster;
    int64_t at;
    int64_t amount;
    enum grid_counter counter;
};

typedef VECTOR(struct counter_change) counter_changes;

/* The table's counter columns, for the schema. */
#define COUNTER_COLUMN(constant, name) ", " #name " INTEGER NOT NULL"

/* Notes a change, unless it is nothing or comes NEVER. */
void counters_change(counter_changes *changes, int64_t cluster, int64_t at,
                     enum grid_counter counter, int64_t amount);

void counters_write(struct db *db, counter_changes *changes);

/* Adds the changes in [bounds[i], bounds[i + 1]) to counts[i]. */
void counters_add_ranges(struct db *db, int64_t cluster, const int64_t *bounds, size_t count,
                         struct grid_counts *counts);

#endif
