/*
 * On Citus, turns each finished day of KIND_data into a columnar partition without indexes.
 *
 * The day is copied to a new table a slice at a time, beside the loaders, and then the two change
 * places, unless a sample came for that day meanwhile. Later samples are appended to the columnar
 * table; after many, the day is copied anew. A day that the cutoff divides becomes rows again, so
 * that they can be deleted.
 */
#ifndef GRIDLOG_STORE_ADMIN_COMPRESSION_H
#define GRIDLOG_STORE_ADMIN_COMPRESSION_H

#include "lib/store/db/store.h"

/* One pass over all days. Zero it to begin. */
struct compression {
    size_t kind; /* among record_kinds */
    int64_t day;
    int64_t rows;       /* copied so far */
    int64_t partitions; /* compressed so far */
    bool is_done;
};

/* Does a part of it, outside any transaction. */
MUST_CHECK bool compression_step(struct store *store, struct compression *compression,
                                 struct error *error);

/* Drops the compressed days of a kind, whose rows cannot be deleted, within a transaction. */
void compression_discard(struct store *store, const struct kind *kind);

#endif
