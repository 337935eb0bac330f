/* The task list of a job array, as in 1-99:2,104%5, with or without brackets around it. */
#ifndef GRIDLOG_SACCT_ARRAY_H
#define GRIDLOG_SACCT_ARRAY_H

#include <stdint.h>

/*
 * How many tasks it lists, and, unless `least` is NULL, the least of their ids. ABSENT if it is no
 * list, or one that Slurm cut short, as it does unless SLURM_BITSTR_LEN=0 is in the environment.
 */
int64_t array_count_tasks(const char *list, int64_t *least);

typedef void array_visitor(void *context, int64_t task);

/* Visits each task in the list's order, or none if the list cannot be counted. */
void array_visit_tasks(const char *list, array_visitor *visit, void *context);

#endif
