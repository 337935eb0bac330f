/* Takes a running job to have ended, for the report at the end of its own script. */
#ifndef GRIDLOG_ANALYSIS_JOB_ENDING_H
#define GRIDLOG_ANALYSIS_JOB_ENDING_H

#include "lib/analysis/job_analysis.h"

/*
 * It counts as completed unless a step failed. A node has no missing tail if it has a line dated
 * `ended_at` or later. Call it before the nodes' stats are read.
 */
void job_ending_assume(struct job_analysis *analysis, struct store *store, int64_t ended_at);

#endif
