/* Applies the scheduler's attempt and placement lines to the attempts of the writer's cluster. */
#ifndef GRIDLOG_STORE_WRITE_JOBS_SLURM_JOBS_H
#define GRIDLOG_STORE_WRITE_JOBS_SLURM_JOBS_H

#include "lib/store/write/writer.h"

void slurm_jobs_put(struct writer *writer, const host_samples *lines);

/* Makes anew from their snapshots the attempts whose ids a query gives. */
void slurm_jobs_refresh_all(struct writer *writer, struct db_rows *rows);

/* The rest are for undoing an import. This only stores snapshots, of attempts with these ids. */
void slurm_jobs_restore(struct writer *writer, const host_samples *lines,
                        const id_list *sorted_ids);

/* Takes back all that the attempts have added. Their rows stay, and no read sees them. */
void slurm_jobs_withdraw(struct writer *writer, const id_list *ids);

/* Makes them anew, with all the claims of their snapshots, after their submissions were deleted. */
void slurm_jobs_claim_again(struct writer *writer, const id_list *ids);

#endif
