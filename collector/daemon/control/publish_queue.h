/*
 * Queues users' published samples and bursts of task lines as a second stream to the output.
 * A flood of them waits for the output, and never pushes the node's lines out of their ring.
 */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_PUBLISH_QUEUE_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_PUBLISH_QUEUE_H

#include "collector/sampler/loop.h"
#include "lib/record/record.h"

struct publish_queue;

/* `has_room` is called from the loop when a queue that was full no longer is. */
struct publish_queue *publish_queue_open(struct loop *loop, const char *output,
                                         void (*has_room)(void *context), void *context,
                                         struct error *error);

/* On failure it logs the cause, and keeps its output. */
void publish_queue_redirect(struct publish_queue *queue, const char *output);

/* Nothing is dropped as long as nothing is put while this is true. */
bool publish_queue_is_full(const struct publish_queue *queue);

/* The line is written once the loop has its turn. */
void publish_queue_put(struct publish_queue *queue, struct record *record);

/* Gives the output a moment to take what waits, and logs it if it did not. */
void publish_queue_close(struct publish_queue *queue);

/* Once the loop has stopped: waits for the output to take every line. False if it has not. */
bool publish_queue_drain(struct publish_queue *queue, int64_t timeout_ms);

#endif
