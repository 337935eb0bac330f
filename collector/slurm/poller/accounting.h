/* Asks sacct for missed ends and ended jobs' steps, without ever holding up a poll for long. */
#ifndef GRIDLOG_COLLECTOR_SLURM_POLLER_ACCOUNTING_H
#define GRIDLOG_COLLECTOR_SLURM_POLLER_ACCOUNTING_H

#include "collector/slurm/poller/changes.h"

struct accounting;

/* It borrows the program's name. Attempts and placements go to the sink. */
struct accounting *accounting_open(const char *program, attempt_lines_sink *emit, void *context);

/* Every job that ended in this span may have been missed. */
void accounting_add_gap(struct accounting *accounting, int64_t since, int64_t until);

/* `previous` is the last poll before the end was missed. */
void accounting_add_missed_end(struct accounting *accounting, const struct missed_end *missed,
                               int64_t previous);

/* For an attempt whose end was seen. It is not asked again after a failure or a restart. */
void accounting_add_steps(struct accounting *accounting, const struct record *attempt);

/*
 * Runs the queries that are due, and emits the ended attempts that the snapshot lacks. A run of
 * sacct that takes longer than `ms` goes on, and is read by a later call. A failed one is repeated
 * later.
 */
void accounting_work(struct accounting *accounting, const struct snapshot *now, int64_t ms);

/* The time, at most `at`, before which nothing is left to ask. */
int64_t accounting_settled_until(const struct accounting *accounting, int64_t at);

void accounting_close(struct accounting *accounting);

#endif
