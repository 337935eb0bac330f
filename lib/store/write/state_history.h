/*
 * The history of a host or a batch, as a step function: each row holds its state from that time
 * until the next row. Lines change it over intervals, in any order, and where a change makes a
 * host online, idle or known, or a batch active, the grid counters follow.
 */
#ifndef GRIDLOG_STORE_WRITE_STATE_HISTORY_H
#define GRIDLOG_STORE_WRITE_STATE_HISTORY_H

#include "lib/store/write/counters.h"

enum subject_kind { SUBJECT_HOST, SUBJECT_BATCH };

/* The first few are counts. The rest are 1 wherever any interval covers them. */
enum step_level {
    STEP_HELD,     /* results that the host runs, or that the batch has not finished */
    STEP_LISTED,   /* by the scheduler */
    STEP_DRAINED,  /* likewise */
    STEP_RETIRED,  /* by an administrator */
    STEP_ONLINE,   /* heard within its patience */
    STEP_KNOWN,    /* heard within a week */
    STEP_OCCUPIED, /* its collector sees a job */
    STEP_LEVEL_COUNT,
};

struct step {
    int64_t at;
    int64_t of[STEP_LEVEL_COUNT];
};

struct subject {
    int64_t cluster;
    enum subject_kind kind;
    int64_t id;
};

struct step_change {
    struct subject subject;
    int64_t at;
    enum step_level level;
    int64_t amount;
};

typedef VECTOR(struct step_change) step_changes;

/* Notes an amount over [from, to), where `to` may be NEVER. Only a count can be taken back. */
void state_history_change(step_changes *changes, struct subject subject, enum step_level level,
                          int64_t from, int64_t to, int64_t amount);

void state_history_write(struct db *db, step_changes *changes, counter_changes *counters);

/* For each subject, the row in force at that time; zeros if there is none. */
void state_history_read(struct db *db, enum subject_kind kind, const int64_t *ids, size_t count,
                        int64_t at, struct step *found);

bool state_history_host_is_counted(const struct step *step);
bool state_history_host_is_idle(const struct step *step);

#endif
