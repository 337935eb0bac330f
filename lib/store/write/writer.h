/* The context of one transaction: it gathers changes to the derived tables, to write in bulk. */
#ifndef GRIDLOG_STORE_WRITE_WRITER_H
#define GRIDLOG_STORE_WRITE_WRITER_H

#include "lib/store/db/tables.h"
#include "lib/store/write/job_marks.h"
#include "lib/store/write/names.h"
#include "lib/store/write/resources.h"
#include "lib/store/write/state_history.h"
#include "lib/store/write/streams.h"
#include "lib/store/write/totals.h"

struct writer_tick {
    int64_t cluster;
    int64_t at; /* of a live line */
};

struct writer {
    struct store *store;
    struct db *db;
    struct cutoffs cutoffs;
    struct names names;
    counter_changes counters;
    state_changes states;
    id_list reserved_hosts; /* whose state history is locked with the next that is written */
    struct stream_changes streams;
    struct totals_changes totals;
    struct resource_changes resources;
    struct job_marks marks;
    VECTOR(struct writer_tick) ticks;
    int64_t cluster; /* of the lines being written */
};

/* Within a transaction. */
struct writer writer_begin(struct store *store);

/* Stores samples of one kind, if there are any, as samples_put does. */
void writer_put_samples(struct writer *writer, host_samples *samples, int64_t cutoff);

/* Writes the changes to the state history that were gathered so far. */
void writer_write_states(struct writer *writer);

/* Writes the rest and releases it. Commit at once: other loaders need the rows that it has locked.
 */
void writer_finish(struct writer *writer);

#endif
