/* The table of jobs that `gridlog jobs` and `gridlog job --csv` print. */
#ifndef GRIDLOG_QUERY_CLI_JOB_ROWS_H
#define GRIDLOG_QUERY_CLI_JOB_ROWS_H

#include "query/cli/table.h"

/* A row for each entry. */
void job_rows_print(enum format format, json_object *entries);

/* For `gridlog job`: CSV has no place to say that more tasks follow, so by default it has all. */
void job_rows_ask_for_all(struct invocation *invocation);

/* In a table, appends "(claimed)" to each account that only a wrapped task stated. */
void job_rows_mark_claims(json_object *results, enum format format);

#endif
