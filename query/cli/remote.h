/* Asking `gridlog serve` what the store would be asked. */
#ifndef GRIDLOG_QUERY_CLI_REMOTE_H
#define GRIDLOG_QUERY_CLI_REMOTE_H

#include "query/cli/command.h"

#define REMOTE_PREFIX "/api/v1/"
#define REMOTE_MOST_REQUEST_BYTES (16 << 10)

/* Carries the client's configured cluster, which counts where no --cluster is given. */
#define REMOTE_HOME "home"

/* Sends the invocation's command to its server, as GRIDLOG_TOKEN's holder or else by MUNGE. */
json_object *remote_ask(const struct invocation *invocation, const char *method,
                        struct error *error);

#endif
