/* Records the scheduler's polls, and the times that imports cover, for the writer's cluster. */
#ifndef GRIDLOG_STORE_WRITE_JOBS_POLLS_H
#define GRIDLOG_STORE_WRITE_JOBS_POLLS_H

#include "lib/store/write/writer.h"

/* It reorders the lines. */
void polls_put(struct writer *writer, host_samples *polls);

/* After that, and the attempts' lines: ends, with no outcome, those that a full poll left out. */
void polls_end_missed(struct writer *writer, const host_samples *polls);

/* Notes a poll. Each hour's last is kept for good. The period may be ABSENT. */
void polls_note(struct db *db, int64_t cluster, int64_t at, int64_t period);

#endif
