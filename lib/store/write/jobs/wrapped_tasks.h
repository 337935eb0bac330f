/* Turns the lines of `gridlog-task run` into attempt rows of the writer's cluster. */
#ifndef GRIDLOG_STORE_WRITE_JOBS_WRAPPED_TASKS_H
#define GRIDLOG_STORE_WRITE_JOBS_WRAPPED_TASKS_H

#include "lib/store/write/writer.h"

/* A batch's work on wrapped tasks. Zero it to begin. */
struct task_changes {
    host_samples lines;
    id_list recounted;
    id_list users; /* of both, as the ids of their locks */
};

/* Each also reserves the state history of the tasks' hosts. */
void wrapped_tasks_add_line(struct writer *writer, struct task_changes *changes,
                            struct host_sample line);

/*
 * A task counts with at most the greatest number of CPUs that its host's node lines have given.
 * Call it for the hosts for which that has changed, since their tasks may have been loaded first.
 */
void wrapped_tasks_add_hosts(struct writer *writer, struct task_changes *changes,
                             const id_list *hosts);

/* It takes the users' locks, and releases the changes. */
void wrapped_tasks_write(struct writer *writer, struct task_changes *changes);

#endif
