/*
 * A child process under a deadline, whose output is kept in memory until it has ended.
 * The program has called signals_block, with SIGCHLD as an event.
 */
#ifndef GRIDLOG_BASE_CAPTURED_CHILD_H
#define GRIDLOG_BASE_CAPTURED_CHILD_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "lib/base/error.h"

/* Zero it to begin. */
struct captured_child {
    pid_t pid; /* 0 once it has ended */
    FILE *output;
    FILE *messages;
    int64_t began_ms;
    int64_t timeout_ms;
    int status;
    bool is_late;
};

/* Runs in the child, with standard output and error redirected. Returns the exit status. */
typedef int captured_child_work(const void *context);

MUST_CHECK bool captured_child_start(struct captured_child *child, captured_child_work *work,
                                     const void *context, int64_t timeout_ms, struct error *error);

/*
 * Waits at most this long, and not once the program is asked to stop. True if the child has ended,
 * or was killed at its deadline; its output can then be read from the start.
 */
bool captured_child_wait(struct captured_child *child, int64_t ms);

/* Of one that has ended. The error has its last messages, or else how it ended. */
MUST_CHECK bool captured_child_succeeded(const struct captured_child *child, struct error *error);

/* Kills it if need be. It may be closed already. */
void captured_child_close(struct captured_child *child);

#endif
