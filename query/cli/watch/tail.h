/* Reading the live stream, frame by frame. */
#ifndef GRIDLOG_QUERY_CLI_WATCH_TAIL_H
#define GRIDLOG_QUERY_CLI_WATCH_TAIL_H

#include "query/api/reply.h"

struct tail {
    int socket;
    char *bytes;
    size_t length, size, searched;
};

/* To that port of 127.0.0.1. */
MUST_CHECK bool tail_open(struct tail *tail, int port, struct error *error);

/* Waits for the next whole frame. NULL if the stream ends, is none, or a stop is asked. */
json_object *tail_next(struct tail *tail, struct error *error);

void tail_close(struct tail *tail);

#endif
