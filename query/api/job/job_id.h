/* Finds the attempts that a job id names, such as 123, 123_4 or a wrapped task's name. */
#ifndef GRIDLOG_QUERY_API_JOB_ID_H
#define GRIDLOG_QUERY_API_JOB_ID_H

#include "lib/store/read/jobs.h"

/* The number that begins 123, 123_4, 123_[4-9], 123+1 or 123.batch; else ABSENT. */
int64_t job_id_number(const char *id);

/*
 * Appends every attempt of the jobs that the id names, oldest first: one job, or a whole array,
 * heterogeneous job or batch of wrapped tasks. Where an id was used again, that is its newest use
 * by `now`, and *earlier is when the use before that was submitted, else ABSENT.
 */
void job_id_find(struct store *store, int64_t cluster, const char *id, int64_t now,
                 attempt_rows *results, int64_t *earlier);

/* Of all the batches that the id names. */
enum submission_state job_id_batch_state(struct store *store, int64_t cluster, const char *id,
                                         int64_t now);

#endif
