/*
 * Changes the state history of hosts and submissions over time intervals, in any order.
 * The grid counters follow when a host becomes online, idle or known, or a submission active.
 */
#ifndef GRIDLOG_STORE_WRITE_STATE_HISTORY_H
#define GRIDLOG_STORE_WRITE_STATE_HISTORY_H

#include "lib/store/read/state_history.h"
#include "lib/store/write/counters.h"

struct subject {
    int64_t cluster;
    enum subject_kind kind;
    int64_t id;
};

struct state_change {
    struct subject subject;
    int64_t at;
    enum state_level level;
    int64_t amount;
};

typedef VECTOR(struct state_change) state_changes;

/* Notes an amount over [from, to), where `to` may be NEVER. Only a count can be taken back. */
void state_history_change(state_changes *changes, struct subject subject, enum state_level level,
                          int64_t from, int64_t to, int64_t amount);

/* Adds to `hosts` those whose state changes, and locks them all. A submission's lock is its jobs'.
 */
void state_history_write(struct db *db, state_changes *changes, id_list *hosts,
                         counter_changes *counters);

#endif
