/* The files in which imports keep their lines: listing them, and undoing an import. */
#ifndef GRIDLOG_QUERY_CLI_KEPT_IMPORTS_H
#define GRIDLOG_QUERY_CLI_KEPT_IMPORTS_H

#include "query/cli/command.h"

/* What an import's poll line tells: the cluster, and the time that the dump covers. */
json_object *kept_imports_describe(const struct record *poll);

json_object *kept_imports_list(const struct invocation *invocation, struct error *error);

/* `name` is a kept file's path, or its name. `is_forced` goes on without other imports' files. */
json_object *kept_imports_undo(const struct invocation *invocation, const char *name,
                               bool is_forced, struct error *error);

#endif
