/* The wrapped command: started as if there were no wrapper, then signalled and measured. */
#ifndef GRIDLOG_COLLECTOR_TASK_CHILD_H
#define GRIDLOG_COLLECTOR_TASK_CHILD_H

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"

struct child {
    pid_t pid;
    int signals;      /* readable when child_update has something to do */
    bool interrupted; /* SIGINT, SIGTERM or SIGHUP has come */

    /* Once it has ended. The bytes are ABSENT if the kernel does not count them. */
    int status;
    int64_t user_us;
    int64_t system_us;
    int64_t rss_peak_bytes;
    int64_t read_bytes;
    int64_t written_bytes;
};

/* Becomes the command, or says why not and exits with 126 or 127, as a shell does. */
_Noreturn void child_execute(char **command);

/* Forks, and does the same in the child. A failure leaves this process as it was. */
MUST_CHECK bool child_start(struct child *child, char **command, struct error *error);

/* Closes this process's copies of the command's descriptors, except standard error. */
void child_close_descriptors(struct child *child);

/* Passes on the signals that have come. True once the command has ended. */
MUST_CHECK bool child_update(struct child *child);

/* Dies of the signal that ended the command, if one did. Otherwise returns its exit status. */
int child_propagate_exit(const struct child *child);

#endif
