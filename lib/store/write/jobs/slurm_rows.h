/* Makes the rows of a Slurm job's attempts from their merged snapshots. */
#ifndef GRIDLOG_STORE_WRITE_JOBS_SLURM_ROWS_H
#define GRIDLOG_STORE_WRITE_JOBS_SLURM_ROWS_H

#include "lib/store/write/jobs/attempts.h"
#include "lib/store/write/jobs/submissions.h"

/* The job id of an attempt line's submission: that of its array or heterogeneous job, or its own.
 */
int64_t slurm_rows_submission_job(const struct record *line);

/* Makes and writes each that is stale, and notes in `unfinished` those that have not ended. */
void slurm_rows_write(struct attempts *attempts, const claim_list *submissions);

#endif
