/* Chooses and encodes the perf events to open on this node, and notes why any role is left out. */
#ifndef GRIDLOG_COLLECTOR_PERF_PLAN_H
#define GRIDLOG_COLLECTOR_PERF_PLAN_H

#include "collector/perf/event_set.h"

struct plan {
    struct event_set set;
    event_code_list codes;
    unsigned known;      /* the quantities that the codes give */
    char *faults[ROLES]; /* NULL for a role that is counted, or that the set does not have */
    char *set_fault;     /* why the set is not the one that was wanted, or NULL */
    int64_t core_mflops; /* a core's peak, or ABSENT */
    bool idle_spins;     /* an idle CPU runs a loop, whose cycles and instructions are counted */
};

/* Whatever is wrong with the sets, there is a plan. */
struct plan *plan_make(const struct reader *reader, const struct config *config);

/* Gives up the event's whole role: a sum of some of its events would be a wrong number. */
void plan_drop(struct plan *plan, const struct event *event, const char *cause);

/* Whether both would count the same. */
bool plan_equals(const struct plan *a, const struct plan *b);

void plan_free(struct plan *plan);

#endif
