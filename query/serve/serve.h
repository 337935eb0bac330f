/* gridlog serve. See gridlog-serve(8). */
#ifndef GRIDLOG_QUERY_SERVE_SERVE_H
#define GRIDLOG_QUERY_SERVE_SERVE_H

#include "query/cli/command.h"

/* In the folder of the keys, for login links that are made at the centre. */
#define SERVE_URL_FILE "url"

/* Returns when it is told to stop. */
MUST_CHECK bool serve(struct invocation *invocation, struct error *error);

#endif
