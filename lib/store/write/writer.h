/* The context of one transaction: it gathers changes to the derived tables, to write in bulk. */
#ifndef GRIDLOG_STORE_WRITE_WRITER_H
#define GRIDLOG_STORE_WRITE_WRITER_H

#include "lib/store/db/tables.h"
#include "lib/store/write/job_marks.h"
#include "lib/store/write/state_history.h"
#include "lib/store/write/streams.h"

struct writer_tick {
    int64_t cluster;
    int64_t at; /* of a live line */
};

/*
 * The all-time totals of a user and account, which spare `usage` from reading old attempts. A
 * submission or job counts once under each account that it has, and once under each user.
 */
enum total {
    TOTAL_ATTEMPTS,
    TOTAL_CORE_MS,
    TOTAL_GPU_MS,
    TOTAL_ACCOUNT_SUBMISSIONS,
    TOTAL_ACCOUNT_JOBS,
    TOTAL_OWNER_SUBMISSIONS,
    TOTAL_OWNER_JOBS,
    TOTAL_CLAIMED_ATTEMPTS,
    TOTAL_CLAIMED_CORE_MS,
    TOTAL_COUNT,
};

/* Changes to one row, gathered until another is wanted. */
struct totals_change {
    int64_t cluster;
    char *owner;
    char *account;
    wide_int of[TOTAL_COUNT];
};

struct writer {
    struct store *store;
    struct db *db;
    struct cutoffs cutoffs;
    counter_changes counters;
    state_changes states;
    struct stream_changes streams;
    struct totals_change totals;
    struct job_marks marks;
    VECTOR(struct writer_tick) ticks;

    /* Of the record being written. */
    int64_t cluster;
    int64_t host;
};

/* Within a transaction. */
struct writer writer_begin(struct store *store);

/* The amounts to add to, for this user and account. They last until the next call. */
wide_int *writer_totals(struct writer *writer, const char *owner, const char *account);

/* Writes what was gathered, and releases it. */
void writer_finish(struct writer *writer);

#endif
