/* Sends `gridlog-task publish` samples to the collector or an output, waiting if that is slow. */
#ifndef GRIDLOG_COLLECTOR_TASK_DESTINATION_H
#define GRIDLOG_COLLECTOR_TASK_DESTINATION_H

#include "lib/record/record.h"

/* Zero it, then set the first three members. It borrows the names. */
struct destination {
    const char *output; /* NULL: the collector at `control` */
    const char *control;
    int timeout_ms; /* for a collector that does not answer at first, or a syslog that is away */

    struct producer *producer;
    int fd;
    bool needs_flush;
};

/* Close it whatever the result. */
MUST_CHECK bool destination_open(struct destination *destination, struct error *error);

MUST_CHECK bool destination_put(struct destination *destination, struct record *sample,
                                struct error *error);

/* Returns once everything that was put has been taken. */
MUST_CHECK bool destination_flush(struct destination *destination, struct error *error);

void destination_close(struct destination *destination);

#endif
