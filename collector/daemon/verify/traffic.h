/* Makes a known amount of memory traffic, with a process on each core. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_VERIFY_TRAFFIC_H
#define GRIDLOG_COLLECTOR_DAEMON_VERIFY_TRAFFIC_H

#include <sys/types.h>

#include "collector/sampler/reader.h"
#include "collector/sampler/sample.h"

/* An update reads a cache line and writes it back, on any CPU. A plain store may skip the read. */
enum traffic_kind { TRAFFIC_READ, TRAFFIC_UPDATE };

struct traffic_worker {
    pid_t pid;
    int channel;
};

/* Zero it to begin. */
struct traffic {
    VECTOR(struct traffic_worker) workers;
};

struct traffic_result {
    double bytes;
    int64_t wall_ms;
    int64_t cpu_ms; /* of the worker that had the least */
};

/* Binds the calling process to one CPU. */
MUST_CHECK bool traffic_pin(int cpu, struct error *error);

/* Returns once every worker has its memory. Call traffic_stop whatever it returns. */
MUST_CHECK bool traffic_start(struct traffic *traffic, const struct reader *reader,
                              const struct topology *topology, struct error *error);

MUST_CHECK bool traffic_run(const struct traffic *traffic, enum traffic_kind kind,
                            struct traffic_result *result, struct error *error);

void traffic_stop(struct traffic *traffic);

#endif
