/* Finds the attempts that a job id names, such as 123, 123_4 or a wrapped task's name. */
#ifndef GRIDLOG_QUERY_API_JOB_ID_H
#define GRIDLOG_QUERY_API_JOB_ID_H

#include "lib/store/read/jobs.h"

/* The number that begins 123, 123_4, 123_[4-9], 123+1 or 123.batch; else ABSENT. */
int64_t job_id_number(const char *id);

/* When the attempts before and after one use of an id were submitted; ABSENT if there is none. */
struct other_uses {
    int64_t earlier;
    int64_t later;
};

/* Replies give whole seconds, so a time stands for all of its second. */
static inline bool job_id_is_submitted_by(const struct attempt_row *attempt, int64_t time)
{
    return attempt->submitted / SECOND_MS <= time / SECOND_MS;
}

/*
 * Appends every attempt of the jobs that the id names, oldest first: one job, or a whole array,
 * heterogeneous job or batch of wrapped tasks. Where an id was used again, that is the use with the
 * last attempt that was submitted by `submitted`, which is NEVER for the newest.
 */
struct other_uses job_id_find(struct store *store, int64_t cluster, const char *id, int64_t now,
                              int64_t submitted, attempt_rows *results);

/* Of all the batches that the id names. */
enum submission_state job_id_batch_state(struct store *store, int64_t cluster, const char *id,
                                         int64_t now);

#endif
