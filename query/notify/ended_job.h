/* Finds the report of the job that Slurm's mail is about, from the environment of a MailProg. */
#ifndef GRIDLOG_QUERY_NOTIFY_ENDED_JOB_H
#define GRIDLOG_QUERY_NOTIFY_ENDED_JOB_H

#include "query/api/request.h"

/* Whether the mail tells of a job's or an array's end. */
bool ended_job_is_subject(void);

/*
 * The JSON of `gridlog job`, once the store has the job's end and its last lines, or has had
 * [notify] report_wait for those. It is NULL unless all of it is of that user and of that run.
 */
json_object *ended_job_read(const struct config *config, const char *subject, struct error *error);

#endif
