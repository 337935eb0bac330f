/* Finds the tasks that were cancelled out of a pending array. Slurm gives them no record. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_CANCELLED_TASKS_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_CANCELLED_TASKS_H

#include "collector/slurm/poller/snapshot.h"
#include "lib/sacct/attempt_lines.h"

/* An attempt per array that lost tasks. No job may have been forgotten between the snapshots. */
void cancelled_tasks_report(const struct snapshot *before, const struct snapshot *now,
                            attempt_lines_sink *emit, void *context);

#endif
