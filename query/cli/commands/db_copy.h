/* The action `gridlog db copy`. */
#ifndef GRIDLOG_QUERY_CLI_COMMANDS_DB_COPY_H
#define GRIDLOG_QUERY_CLI_COMMANDS_DB_COPY_H

#include "query/cli/command.h"

json_object *db_copy_run(const struct invocation *invocation, struct error *error);

#endif
