/* Grid samples: the 30 s ticks in which a cluster wrote a line, or that an import covers. */
#ifndef GRIDLOG_STORE_READ_TICKS_H
#define GRIDLOG_STORE_READ_TICKS_H

#include "lib/store/db/db.h"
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

/* Notes a poll. Each hour's last is kept for good. The period may be ABSENT. */
void ticks_put_poll(struct db *db, int64_t cluster, int64_t at, int64_t period);

/* Notes the polls that were loaded into a store of version 1. */
void ticks_recall_polls(struct db *db, int64_t cluster);

/* Up to when the poller vouches: `now` until a poll is overdue, then its last poll, or 0. */
int64_t ticks_horizon(struct store *store, int64_t cluster, int64_t now);

/* The same in SQL, from two expressions. Free it. */
char *ticks_horizon_sql(const char *cluster, const char *now);

#endif
