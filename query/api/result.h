/* One result as JSON, for the list of jobs and for a job's report. */
#ifndef GRIDLOG_QUERY_API_RESULT_H
#define GRIDLOG_QUERY_API_RESULT_H

#include "lib/store/read/jobs.h"
#include "query/api/reply.h"

/*
 * As of `now`, see result_elapsed_at. A wrapped task has the same keys as a job, and null for
 * those that only the scheduler gives. The record is what jobs_read_record gave.
 */
json_object *result_describe(const struct result *result, const struct record *record,
                             const grid_hosts *hosts, int64_t now, int64_t horizon);

#endif
