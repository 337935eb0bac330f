/* `gridlog job` with no id: the report of the job that it runs in, as if that ended now. */
#ifndef GRIDLOG_QUERY_CLI_OWN_JOB_H
#define GRIDLOG_QUERY_CLI_OWN_JOB_H

#include "query/cli/command.h"

json_object *own_job_read(struct invocation *invocation, struct error *error);

#endif
