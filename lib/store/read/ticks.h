/* Reads when a cluster was monitored: its 30 s ticks that had a line, imported ranges and polls. */
#ifndef GRIDLOG_STORE_READ_TICKS_H
#define GRIDLOG_STORE_READ_TICKS_H

#include "lib/store/read/grid.h"

struct tick_bucket {
    int64_t samples;
    int64_t newest; /* the time of the newest */
    bool is_live;   /* one of them is known from more than an import */
};

/* Adds the cluster's samples to `count` buckets of this width. */
void ticks_add_to_buckets(struct store *store, int64_t cluster, int64_t start, int64_t width,
                          struct tick_bucket *buckets, size_t count);

struct tick_newest {
    int64_t at;    /* ABSENT if there is none */
    bool was_live; /* this or an earlier one is known from more than an import */
    bool is_stale; /* it is over two ticks old, and no host is online */
};

/* The newest sample at or before `now`. */
struct tick_newest ticks_find_newest(struct store *store, int64_t cluster, int64_t now);

/* Up to when polls confirm unfinished jobs: `now` until a poll is overdue, then its last poll, or
 * 0. */
int64_t ticks_polled_until(struct store *store, int64_t cluster, int64_t now);

#endif
