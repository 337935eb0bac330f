/* One transaction's writing: new records go in, and everything that is derived follows. */
#ifndef GRIDLOG_STORE_WRITE_WRITER_H
#define GRIDLOG_STORE_WRITE_WRITER_H

#include "lib/store/db/tables.h"
#include "lib/store/write/reloads.h"
#include "lib/store/write/state_history.h"
#include "lib/store/write/streams.h"
#include "lib/store/write/usage_totals.h"

struct writer_tick {
    int64_t cluster;
    int64_t first_at;
    int64_t last_at;
};

struct writer;

struct writer_kind {
    const struct kind *kind;
    struct table table;

    /* Takes each record at once. Without it, samples wait here and are stored together. */
    void (*put)(struct writer *writer, const struct table *table, const struct record *record);
    placed_samples samples;
    void (*roll_up)(struct writer *writer, placed_samples *samples); /* after that; optional */

    int epoch_field;  /* a kind that has one is a heartbeat; else -1 */
    int source_field; /* a kind that has one can come from an import; else -1 */
};

struct writer {
    struct store *store;
    struct db *db;
    struct cutoffs horizons;
    counter_changes counters;
    step_changes steps;
    struct stream_changes streams;
    struct totals_change totals;
    VECTOR(struct writer_tick) ticks;
    VECTOR(struct writer_kind) kinds;

    /* Of the record being written. */
    const struct record *record;
    int64_t cluster;
    int64_t host;
};

/* Within a transaction. */
struct writer writer_begin(struct store *store);

/* The record must be new to the ledger, and last until the writer has finished. */
void writer_put(struct writer *writer, const struct record *record);

/* For a record of a reload: adds what the store lacks of it. False if that is nothing. */
bool writer_put_again(struct writer *writer, struct record *record, const struct reload *reload);

/* Writes what was gathered, and releases it. */
void writer_finish(struct writer *writer);

#endif
