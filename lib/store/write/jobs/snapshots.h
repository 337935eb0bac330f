/*
 * Keeps the lines about an attempt that still matter, its snapshots, in KIND_events.
 *
 * The poller and a wrapped task state all that they know, so only their newest snapshot of the
 * latest phase is kept. Dumps have the columns that a site chose, so the newest of each phase and
 * set of fields is.
 */
#ifndef GRIDLOG_STORE_WRITE_JOBS_SNAPSHOTS_H
#define GRIDLOG_STORE_WRITE_JOBS_SNAPSHOTS_H

#include "lib/record/kinds/attempt.h"
#include "lib/store/db/db.h"

struct snapshot {
    int64_t rank;
    int64_t host;
    const struct record *line;
    struct record *stored; /* what its row holds, or NULL; it is `line` until another replaces it */
    int64_t stored_rank;
};

typedef VECTOR(struct snapshot) snapshot_list;

/* The query for those of the attempt ?1, whose rows snapshots_add_stored takes. */
const char *snapshots_sql(struct db *db, const struct kind *kind);
void snapshots_add_stored(snapshot_list *snapshots, const struct kind *kind, struct db_rows *rows);

/* Borrows an attempt, placement or task line. False if it says nothing new. */
bool snapshots_put(snapshot_list *snapshots, int64_t host, const struct record *line);

/* For attempt lines, what snapshots_merge gives once they are written. It reorders them. */
struct record *snapshots_merge_list(snapshot_list *snapshots);

/* Zero all but the kind to begin. */
struct snapshot_writes {
    const struct kind *kind;
    struct db_bulk gone;
    struct db_bulk added;
    struct db_bulk replaced;
};

void snapshots_gather(struct snapshot_writes *writes, int64_t attempt,
                      const snapshot_list *snapshots);
void snapshots_write(struct db *db, struct snapshot_writes *writes);

void snapshots_free(snapshot_list *snapshots);

/* Whether an import's snapshots may have replaced some that the poller took from accounting. */
bool snapshots_may_hide_sacct(struct db *db, uint64_t stream);

#endif
