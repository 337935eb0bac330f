/* Turns the scheduler's attempt, placement and poll lines into attempt rows. */
#ifndef GRIDLOG_STORE_WRITE_SLURM_JOBS_H
#define GRIDLOG_STORE_WRITE_SLURM_JOBS_H

#include "lib/store/write/writer.h"

void slurm_jobs_put(struct writer *writer, const struct table *table, const struct record *line);
void slurm_jobs_put_placement(struct writer *writer, const struct table *table,
                              const struct record *placement);

/* A full poll ends, with no outcome, the unfinished attempts that it left out. */
void slurm_jobs_put_poll(struct writer *writer, const struct table *table,
                         const struct record *poll);

/* Makes an attempt of the writer's cluster anew from its snapshots. */
void slurm_jobs_refresh(struct writer *writer, int64_t id);
void slurm_jobs_refresh_all(struct writer *writer, struct db_rows *rows);

/* Repeats the claims of its snapshots on a submission, after that submission was deleted. */
void slurm_jobs_claim_again(struct writer *writer, int64_t id);

/* Notes a poll. Each hour's last is kept for good. The period may be ABSENT. */
void slurm_jobs_note_poll(struct db *db, int64_t cluster, int64_t at, int64_t period);

#endif
