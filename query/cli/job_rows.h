/* The table of jobs that `gridlog jobs` and `gridlog job --csv` print. */
#ifndef GRIDLOG_QUERY_CLI_JOB_ROWS_H
#define GRIDLOG_QUERY_CLI_JOB_ROWS_H

#include "query/cli/table.h"

/* A row for each entry. */
void job_rows_print(enum format format, json_object *entries);

/* In a table, appends "(claimed)" to each account that only a wrapped task stated. */
void job_rows_mark_claims(json_object *results, enum format format);

#endif
