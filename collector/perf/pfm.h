/* Encodes perf events with libpfm4, in a short-lived child, since its tables take megabytes. */
#ifndef GRIDLOG_COLLECTOR_PERF_PFM_H
#define GRIDLOG_COLLECTOR_PERF_PFM_H

#include "collector/perf/event_set.h"

struct pfm_answer {
    struct encoding encoding;
    char fault[160]; /* "" if it was encoded */
};

/* Answers for each of the set's events. False if the library cannot be loaded. */
MUST_CHECK bool pfm_encode(const struct event_set *set, struct pfm_answer answers[SET_MOST_EVENTS],
                           struct error *error);

#endif
