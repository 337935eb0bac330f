/* Turns the lines of `gridlog-task run` into attempt rows. */
#ifndef GRIDLOG_STORE_WRITE_WRAPPED_TASKS_H
#define GRIDLOG_STORE_WRITE_WRAPPED_TASKS_H

#include "lib/store/write/writer.h"

void wrapped_tasks_put(struct writer *writer, const struct table *table,
                       const struct record *record);

/*
 * A task counts with at most the greatest number of CPUs that its host's node lines have given.
 * Call it when that has changed for the writer's host, since its tasks may have been loaded first.
 */
void wrapped_tasks_limit_cpus(struct writer *writer, int64_t host_cpus);

#endif
