/* What Slurm's accounting says that a job used, for one that no node measured. */
#ifndef GRIDLOG_ANALYSIS_JOB_ACCOUNTING_H
#define GRIDLOG_ANALYSIS_JOB_ACCOUNTING_H

#include "lib/analysis/job_stats.h"

/* Adds the attempt's CPU time and memory, as far as they can be believed, as the whole job's. */
void job_accounting_add(struct job_stats *stats, const struct record *attempt);

#endif
