/* The server: its listeners, the live stream, and the loop that runs them. See gridlog-serve(8). */
#ifndef GRIDLOG_QUERY_SERVE_SERVE_H
#define GRIDLOG_QUERY_SERVE_SERVE_H

#include "query/api/request.h"

/* Serves the request's `db` with its `centre` as the config, until a signal stops it. */
MUST_CHECK bool serve(const struct request *request, struct error *error);

#endif
