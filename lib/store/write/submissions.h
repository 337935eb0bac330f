/*
 * Groups the attempts at a Slurm job, or at the jobs of an array, into one submission.
 * Job ids are reused, and a requeue changes the submit time, so neither identifies it. Instead
 * each line claims the id for an interval, and claims that overlap are one submission.
 */
#ifndef GRIDLOG_STORE_WRITE_SUBMISSIONS_H
#define GRIDLOG_STORE_WRITE_SUBMISSIONS_H

#include "lib/store/write/writer.h"

/* Adds an attempt line's claim on that job id. */
void submissions_claim(struct writer *writer, int64_t job, const struct record *line);

/* The submission that has the id at that time, or ABSENT. */
int64_t submissions_find(struct writer *writer, int64_t job, int64_t at);

#endif
