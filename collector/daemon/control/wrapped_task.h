/* Checks the reports of one wrapped task, and makes its `task` records. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_WRAPPED_TASK_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_WRAPPED_TASK_H

#include "lib/record/kinds/task.h"

#define WRAPPED_TASK_ID_MAX 32

/* By how much a task's times may disagree, as they do after a correction of the clock. */
#define WRAPPED_TASK_TOLERANCE_MS (10 * MINUTE_MS)

struct wrapped_task {
    char id[WRAPPED_TASK_ID_MAX + 1];
    char account[TASK_ACCOUNT_MAX + 1];
    char batch[TASK_NAME_MAX + 1];
    char name[TASK_NAME_MAX + 1];
    char command[TASK_COMMAND_MAX + 1];
    int64_t cpus; /* at most the node's, whatever the wrapper says */
    int64_t started;
    int64_t began_ms;  /* by the steady clock; ABSENT until wrapped_task_check_age has passed */
    int64_t stated_at; /* its lines' times never go back, whatever the clock does */
};

/* A report is a wrapper's `task` message as a record. The first one fixes what the task is. */
MUST_CHECK bool wrapped_task_begin(struct wrapped_task *execution, const struct record *report,
                                   int64_t now, struct error *error);

/* Whether the process at the other end of the socket is old enough for what a report claims. */
MUST_CHECK bool wrapped_task_check_age(struct wrapped_task *execution, const struct record *report,
                                       int64_t now, int socket, struct error *error);

/* These begin a record that borrows from execution and report, and still lacks user and epoch. */
void wrapped_task_state_running(struct wrapped_task *execution, int64_t now, int64_t timeout_ms,
                                struct record *record);
MUST_CHECK bool wrapped_task_state_end(struct wrapped_task *execution, const struct record *report,
                                       int64_t now, struct record *record, struct error *error);

#endif
