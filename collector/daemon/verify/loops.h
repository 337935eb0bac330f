/* Loops of known instructions for this architecture, in assembly so that no compiler changes them.
 */
#ifndef GRIDLOG_COLLECTOR_DAEMON_VERIFY_LOOPS_H
#define GRIDLOG_COLLECTOR_DAEMON_VERIFY_LOOPS_H

#include "collector/perf/event_set.h"

struct known_loop {
    void (*run)(void);
    const char *name;
    enum quantity role;
    unsigned parts;   /* of its role, that all of its work belongs to */
    bool is_optional; /* a set may leave it out altogether */
    double amount;    /* of one run */
};

typedef VECTOR(struct known_loop) known_loop_list;

/* Appends those that this CPU can run. There are none on other architectures than these two. */
void loops_list(known_loop_list *loops);

#endif
