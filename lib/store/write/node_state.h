/*
 * Turns heartbeats, Slurm's node listings and retirements into a host's state history.
 * A listing or retirement holds until the next about that host, or for its kind's holds_ms.
 */
#ifndef GRIDLOG_STORE_WRITE_NODE_STATE_H
#define GRIDLOG_STORE_WRITE_NODE_STATE_H

#include "lib/store/write/writer.h"

/* It reorders them. A listing is stored under the node that it is about, not the controller. */
void node_state_put_listings(struct writer *writer, host_samples *listings);
void node_state_put_retirements(struct writer *writer, host_samples *retirements);

/* Makes the host online and known from the line's time, and occupied if it has a job. */
void node_state_put_heartbeat(struct writer *writer, int64_t host, const struct record *record);

#endif
