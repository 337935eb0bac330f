/* Repeats a read, for --watch and for commands that wait, until --timeout. */
#ifndef GRIDLOG_QUERY_CLI_REFRESH_H
#define GRIDLOG_QUERY_CLI_REFRESH_H

#include "query/cli/command.h"

/* Whether a reply is the last. It may mark the reply as failed. The timeout may be NEVER. */
typedef bool refresh_test(const struct request *request, json_object *reply, int64_t waited,
                          int64_t timeout);

/*
 * Returns the last reply, and with --watch prints those before it. Without a test or --watch it
 * reads once.
 */
json_object *refresh_run(struct invocation *invocation, const struct api_read *read,
                         refresh_test *is_last, struct error *error);

#endif
