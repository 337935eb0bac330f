/* An event as the kernel is asked for it. */
#ifndef GRIDLOG_COLLECTOR_PERF_EVENT_CODE_H
#define GRIDLOG_COLLECTOR_PERF_EVENT_CODE_H

#include "collector/perf/event_set.h"
#include "lib/base/memory.h"

#define EVERY_CPU (-1)

struct encoding {
    uint64_t type;
    uint64_t config[3];
};

struct event_code {
    const struct event *event;
    struct encoding encoding;
    double weight;
    int cpu; /* the one that speaks for an uncore unit, else EVERY_CPU */
};

typedef VECTOR(struct event_code) event_code_list;

#endif
