/* Queues the collector's lines for its output; the event loop flushes them, with retries. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_DAEMON_OUTPUT_H
#define GRIDLOG_COLLECTOR_DAEMON_DAEMON_OUTPUT_H

#include "collector/sampler/loop.h"
#include "lib/config/config.h"
#include "lib/record/record.h"

struct daemon_output;

struct daemon_output *daemon_output_open(struct loop *loop, const struct config *config,
                                         struct error *error);

/* On failure, the output is as it was. */
MUST_CHECK bool daemon_output_configure(struct daemon_output *output, const struct config *config,
                                        struct error *error);

/* The kernel's host name. */
const char *daemon_output_machine(const struct daemon_output *output);

/* Queues a record, under the configured cluster and host unless it names its own. */
void daemon_output_put(struct daemon_output *output, struct record *record);

/* Sends what is queued, now or as soon as the output takes it. It never waits. */
void daemon_output_flush(struct daemon_output *output);

/* Flushes at an epoch's end, and keeps room for at least two epochs like this one. */
void daemon_output_end_epoch(struct daemon_output *output);

int64_t daemon_output_dropped(const struct daemon_output *output);

/* Gives the output a moment to take what waits. False, and logs it, if any line was lost. */
bool daemon_output_close(struct daemon_output *output);

#endif
