/* The HTTP client for --server: sends a read to `gridlog serve`, and parses its reply. */
#ifndef GRIDLOG_QUERY_CLI_REMOTE_H
#define GRIDLOG_QUERY_CLI_REMOTE_H

#include "query/cli/command.h"

/* Asks the invocation's server, as the holder of GRIDLOG_TOKEN or else by MUNGE. */
json_object *remote_ask(const struct invocation *invocation, const struct api_read *read,
                        const char *method, struct error *error);

#endif
