/* An array, or a batch of wrapped tasks, in sum. */
#ifndef GRIDLOG_QUERY_API_JOB_ARRAY_H
#define GRIDLOG_QUERY_API_JOB_ARRAY_H

#include "lib/config/thresholds.h"
#include "query/api/reply.h"

/* From the entries of all its attempts, oldest first. */
json_object *job_array_describe(json_object *attempts, const struct thresholds *thresholds);

#endif
