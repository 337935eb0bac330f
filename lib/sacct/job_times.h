/* Resolves a job's times that daylight saving makes ambiguous, and checks them against Elapsed. */
#ifndef GRIDLOG_SACCT_JOB_TIMES_H
#define GRIDLOG_SACCT_JOB_TIMES_H

#include "lib/sacct/timestamp.h"

/* Any part may be ABSENT. */
struct job_times {
    struct timestamp submit;
    struct timestamp eligible;
    struct timestamp start;
    struct timestamp end;
    int64_t elapsed_ms; /* without the time that it was suspended */
    int64_t suspended_ms;
};

/* Narrows each stamp to the instants that agree with Elapsed and with the order of the events. */
void job_times_resolve(struct job_times *times);

/* Whether Elapsed shows that clocks were changed between Start and End, and the zone does not. */
bool job_times_doubts_zone(const struct job_times *times);

/* ABSENT unless it is one instant. */
int64_t job_times_instant(struct timestamp stamp);

#endif
