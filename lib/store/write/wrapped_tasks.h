/* The lines of wrapped tasks, as results. */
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

void wrapped_tasks_create_index(struct db *db);

/* Applies that limit to the tasks of a store of version 1, which already has the new columns. */
void wrapped_tasks_migrate_to_2(struct db *db);

#endif
