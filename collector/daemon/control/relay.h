/*
 * Queues users' published samples and bursts of task lines as a second stream to the output.
 * A flood of them waits for the output, and never pushes the node's lines out of their ring.
 */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_RELAY_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_RELAY_H

#include "collector/sampler/loop.h"
#include "lib/record/record.h"

struct relay;

/* `has_room` is called from the loop when a relay that was full no longer is. */
struct relay *relay_open(struct loop *loop, const char *output, void (*has_room)(void *context),
                         void *context, struct error *error);

/* On failure it logs the cause, and keeps its output. */
void relay_redirect(struct relay *relay, const char *output);

/* Nothing is dropped as long as nothing is put while this is true. */
bool relay_is_full(const struct relay *relay);

/* The line is written once the loop has its turn. */
void relay_put(struct relay *relay, struct record *record);

/* Gives the output a moment to take what waits, and logs it if it did not. */
void relay_close(struct relay *relay);

/* Once the loop has stopped: waits for the output to take every line. False if it has not. */
bool relay_drain(struct relay *relay, int64_t timeout_ms);

#endif
