/* Starting child processes, setting up their descriptors and signals, and reaping them. */
#ifndef GRIDLOG_BASE_SUBPROCESS_H
#define GRIDLOG_BASE_SUBPROCESS_H

#include <stddef.h>
#include <sys/types.h>

#include "lib/base/error.h"

/* With none of these, the child is as fork() leaves it. */
enum subprocess_flag {
    SUBPROCESS_OWN_GROUP = 1 << 0,        /* it leads a new process group */
    SUBPROCESS_KILL_WITH_PARENT = 1 << 1, /* it gets SIGKILL when the parent dies */
    SUBPROCESS_TERM_WITH_PARENT = 1 << 2, /* or SIGTERM, with the default action */
    SUBPROCESS_RESET_SIGNALS = 1 << 3,    /* none is blocked, and SIGPIPE is not ignored */
    SUBPROCESS_ADOPT_ORPHANS = 1 << 4,    /* the parent becomes a subreaper */

    /*
     * For a child with a channel: it keeps only that and the standard streams. Its standard output
     * goes to standard error, since the parent's may be carrying lines and a library may print.
     */
    SUBPROCESS_CLOSE_OTHERS = 1 << 5,
};

/* Returns as fork() does. */
pid_t subprocess_fork(unsigned flags);

/* The same, and gives each process its end of a SOCK_SEQPACKET pair. `name` is for the error. */
pid_t subprocess_fork_with_channel(unsigned flags, int *channel, const char *name,
                                   struct error *error);

/* Runs `work` in a child, and copies back what it wrote to `reply`. A timeout of -1 is none. */
MUST_CHECK bool subprocess_call(unsigned flags, void (*work)(const void *context, void *reply),
                                const void *context, void *reply, size_t size, int timeout_ms);

/* In a child: makes fds[i] descriptor i, and closes every other. It may overwrite `fds`. */
void subprocess_set_descriptors(int *fds, int count);

/* Reaps every child that waitpid() would match. False if one is left after the timeout. */
bool subprocess_reap(pid_t which, int timeout_ms);

#endif
