/*
 * Answers each read in a process of its own, under a memory limit, so that it can only fail alone.
 * A child of the threaded server would inherit its locks and its SQLite connection, so workers are
 * forked by a fork server, which is started before any thread.
 */
#ifndef GRIDLOG_QUERY_SERVE_WORKER_H
#define GRIDLOG_QUERY_SERVE_WORKER_H

#include <stdio.h>
#include <sys/types.h>

#include "query/api/reads.h"

#define WORKER_BLOCK_BYTES (64 << 10)

struct fork_server {
    pid_t pid;
    int channel;
};

/* Its parameters' values, cluster and caller are copied; all else must predate the fork server. */
struct work {
    bool (*answer)(struct work *work, FILE *out, struct error *error);
    const struct api_read *read;
    struct request request;
};

/* A part of a worker's answer. Its type is the last member that is always sent. */
struct worker_block {
    size_t length;
    enum { BLOCK_MORE, BLOCK_LAST, BLOCK_FAILED } type;
    union {
        char bytes[WORKER_BLOCK_BYTES];
        struct error error;
    };
};

MUST_CHECK bool fork_server_start(struct fork_server *server, int64_t worker_bytes,
                                  struct error *error);

/* Whether it still runs. */
MUST_CHECK bool fork_server_check(struct fork_server *server, struct error *error);
void fork_server_stop(struct fork_server *server);

/* Returns the worker's channel, or -1. Closing that ends the worker. Thread-safe. */
int worker_start(const struct fork_server *server, const struct work *work);

/* Waits for the next block. A worker that died, or never started, gives a failure. */
void worker_receive(int channel, struct worker_block *block);

#endif
