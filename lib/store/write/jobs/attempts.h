/*
 * Holds the attempts that a batch touches: they are read together, changed in memory, and written
 * together. The caller holds the lock on the cluster's Slurm jobs, or on the tasks' users.
 */
#ifndef GRIDLOG_STORE_WRITE_JOBS_ATTEMPTS_H
#define GRIDLOG_STORE_WRITE_JOBS_ATTEMPTS_H

#include "lib/store/write/jobs/snapshots.h"
#include "lib/store/write/writer.h"

/* So many take about 25 MB. */
#define ATTEMPTS_PER_SET 4096

/* A time in which an attempt was unsent, although it became eligible again only later. */
struct eligible_period {
    int64_t since;
    int64_t until;
};

/* All that the counters, totals and state history have of an attempt. */
struct attempt_version {
    struct attempt_row *row;                /* NULL while no read sees it */
    id_list hosts;                          /* sorted */
    VECTOR(struct eligible_period) periods; /* sorted */
};

struct attempt {
    const char *ident;
    int64_t submitted;
    int64_t id; /* ABSENT until it is first written */
    bool was_stored;
    bool is_stale; /* `made` is to replace `stored` */
    snapshot_list snapshots;
    snapshot_list placements;
    struct record *merged; /* of a Slurm job's snapshots; may be NULL */
    struct attempt_version stored;
    struct attempt_version made; /* it begins with only the stored periods */
};

/* Of the writer's cluster. Zero all but the first two to begin. */
struct attempts {
    struct writer *writer;
    const struct kind *kind; /* of the snapshots: attempt or task */
    VECTOR(struct attempt *) all;
    size_t read_count; /* the first so many have been read */
    void *by_key;
};

/* The attempt with this key. It is empty until attempts_read. */
struct attempt *attempts_want(struct attempts *attempts, const char *ident, int64_t submitted);
void attempts_read(struct attempts *attempts);

/* Reads those with these ids too, and makes them stale. */
void attempts_read_stale(struct attempts *attempts, const int64_t *ids, size_t count);

/* Whether a line of this time is about an attempt that may have been counted and then pruned. */
bool attempts_is_pruned(const struct attempts *attempts, const struct attempt *attempt, int64_t at);

void attempts_add_period(struct attempt *attempt, struct eligible_period period);

/*
 * Writes the snapshots and the stale attempts, and notes what that changes in the counters, totals
 * and state history. A stale one without a row stays, and no read sees it.
 */
void attempts_write(struct attempts *attempts);

void attempts_free(struct attempts *attempts);

#endif
