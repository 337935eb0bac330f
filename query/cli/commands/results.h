/* The list of results, which `jobs` and `job` share. */
#ifndef GRIDLOG_QUERY_CLI_COMMANDS_RESULTS_H
#define GRIDLOG_QUERY_CLI_COMMANDS_RESULTS_H

#include "query/cli/table.h"

/* A row for each entry. */
void results_print(enum format format, json_object *entries);

/* For people, the mark goes into the account's own cell. */
void results_mark_claims(json_object *results, enum format format);

#endif
