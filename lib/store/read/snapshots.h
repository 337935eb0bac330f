/*
 * Merges the stored snapshots of one job attempt into one record.
 * A field comes from the first that has it: ended over running over pending, then the poller over
 * accounting over an inference, then the newest.
 */
#ifndef GRIDLOG_STORE_READ_SNAPSHOTS_H
#define GRIDLOG_STORE_READ_SNAPSHOTS_H

#include "lib/record/kinds/attempt.h"
#include "lib/store/db/db.h"

enum { FROM_INFERENCE, FROM_ACCOUNTING, FROM_POLLER, SOURCE_COUNT };

/* A priority packs phase and source. A `rank` is that plus PRIORITY_COUNT * the field bits. */
enum { PRIORITY_COUNT = (ATTEMPT_IS_ENDED + 1) * SOURCE_COUNT };

/* An attempt record whose `at` is the newest of theirs, or NULL if there is none. Free it. */
struct record *snapshots_merge(struct db *db, int64_t attempt);

/* The same for snapshots in memory. Zero it to begin. */
struct snapshot_merge {
    struct record *merged;
    int64_t top_phase;
    int64_t priority;
    int64_t newest; /* of that priority */
};

/* Takes them by falling priority, and then the newest first. It overwrites the line's values. */
void snapshots_merge_next(struct snapshot_merge *merge, int64_t rank, struct record *line);

#endif
