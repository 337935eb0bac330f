/*
 * Records each stream's host and its lines' arrival times, for `gridlog doctor`.
 * No other answer may use them, since arrival is no part of a line.
 */
#ifndef GRIDLOG_STORE_WRITE_STREAMS_H
#define GRIDLOG_STORE_WRITE_STREAMS_H

#include "lib/store/db/db.h"
#include "lib/store/read/delivery.h"

/* What one transaction adds to one stream. */
struct stream_change {
    bool is_open;
    uint64_t stream;
    int64_t host;
    int64_t named_by; /* the seq of the line that gave the host; 0 if it was written for another */
    enum delivery_producer producer;
    int64_t epoch;
    int64_t heard; /* of that same line, not the greatest time, which a wrong clock would pin */
    int64_t dropped;
    struct delivery_arrival arrivals[DELIVERY_ARRIVALS];
};

/* Zero it to begin. */
struct stream_changes {
    struct stream_change open;
    struct db_bulk streams;
    struct db_bulk arrivals;
};

/* Takes new records in the order of stream and seq. */
void streams_put(struct stream_changes *changes, int64_t host, const struct record *record);

void streams_write(struct db *db, struct stream_changes *changes);

#endif
