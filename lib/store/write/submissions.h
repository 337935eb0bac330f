/*
 * Which batch a Slurm job belongs to. A job id comes round again, and a requeue changes the submit
 * time, so neither names a batch. Instead each line claims the id for a stretch of time, and
 * stretches that overlap are one batch.
 */
#ifndef GRIDLOG_STORE_WRITE_SUBMISSIONS_H
#define GRIDLOG_STORE_WRITE_SUBMISSIONS_H

#include "lib/store/write/writer.h"

/* Adds an attempt line's claim on that job id. */
void submissions_claim(struct writer *writer, int64_t job, const struct record *line);

/* The batch that has the id at that time, or ABSENT. */
int64_t submissions_find(struct writer *writer, int64_t job, int64_t at);

#endif
