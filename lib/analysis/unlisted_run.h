/* Guesses when a job ran that only its nodes know, from the incarnations of its raw id. */
#ifndef GRIDLOG_ANALYSIS_UNLISTED_RUN_H
#define GRIDLOG_ANALYSIS_UNLISTED_RUN_H

#include "lib/analysis/incarnation.h"

/* A day in which no node saw a job id separates two uses of it. */
#define UNLISTED_REUSE_MS DAY_MS

/* Removes all but those of the id's newest use by `now`. */
void unlisted_run_keep_newest(incarnations *all, int64_t now);

/* The span of all nodes' lines; if no one node ran about that long, the median of the longest. */
struct job_run unlisted_run_guess(const incarnations *all);

#endif
