/* The columns of a list of jobs, for `gridlog jobs` and `gridlog job --csv`. */
#ifndef GRIDLOG_QUERY_CLI_JOB_ROWS_H
#define GRIDLOG_QUERY_CLI_JOB_ROWS_H

#include "query/cli/table.h"

typedef VECTOR(struct table_column) job_columns;

/* Appends those of a list with commas, by key, heading or sacct's name. Free the items. */
MUST_CHECK bool job_rows_choose(const char *list, job_columns *columns, struct error *error);

/* Appends those that the format has unless others are chosen. */
void job_rows_choose_usual(enum format format, job_columns *columns);

/* An entry's cell. Release it. */
json_object *job_rows_cell(json_object *entry, const char *key, enum format format);

/* A row for each entry, in the chosen columns or with NULL the usual ones. */
void job_rows_print(enum format format, json_object *entries, const job_columns *chosen);

/* For `gridlog job`: CSV has no place to say that more tasks follow, so by default it has all. */
void job_rows_ask_for_all(struct invocation *invocation);

/* In a table, appends "(claimed)" to each account that only a wrapped task stated. */
void job_rows_mark_claims(json_object *results, enum format format);

#endif
