/*
 * A host's standing: listed, drained or retired. Each line holds until the next of its kind about
 * that host; the scheduler's, which a census repeats, for a week at most.
 */
#ifndef GRIDLOG_STORE_WRITE_NODE_STATE_H
#define GRIDLOG_STORE_WRITE_NODE_STATE_H

#include "lib/store/write/writer.h"

/* A listing is stored under the node that it is about, not the controller that wrote it. */
void node_state_put_listing(struct writer *writer, const struct table *table,
                            const struct record *listing);

void node_state_put_retirement(struct writer *writer, const struct table *table,
                               const struct record *retirement);

#endif
