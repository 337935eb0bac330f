/*
 * Turns heartbeats, Slurm's node listings and retirements into a host's state history.
 * A listing or retirement holds until the next about that host, or for its kind's holds_ms.
 */
#ifndef GRIDLOG_STORE_WRITE_NODE_STATE_H
#define GRIDLOG_STORE_WRITE_NODE_STATE_H

#include "lib/store/write/writer.h"

/* A listing is stored under the node that it is about, not the controller that wrote it. */
void node_state_put_listing(struct writer *writer, const struct table *table,
                            const struct record *listing);

void node_state_put_retirement(struct writer *writer, const struct table *table,
                               const struct record *retirement);

/* Makes the writer's host online and known from the line's time, and occupied if it has a job. */
void node_state_put_heartbeat(struct writer *writer, const struct record *record);

#endif
