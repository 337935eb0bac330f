/* Reports a task's start and end to the collector. On failure it warns once and barely waits. */
#ifndef GRIDLOG_COLLECTOR_TASK_REPORTER_H
#define GRIDLOG_COLLECTOR_TASK_REPORTER_H

#include "lib/control/message.h"

struct reporter {
    const char *path; /* borrowed; NULL if there is nowhere to report */
    int fd;           /* while it is -1, the next try is due at retry_at_ms */
    int64_t retry_at_ms;
    struct packet running;
    bool start_was_sent; /* to some collector, so that without its end it would read as no reply */
    bool has_warned;
};

void reporter_start(struct reporter *reporter, const char *path, const struct record *task);

/* How long a poll of `fd` may last before reporter_update is due; -1 for ever. */
int reporter_timeout_ms(const struct reporter *reporter);

/* Notices a lost collector, and sends the start again to the next one. */
void reporter_update(struct reporter *reporter);

/* Sends the end, never twice, and closes. */
void reporter_finish(struct reporter *reporter, const struct record *task);

#endif
