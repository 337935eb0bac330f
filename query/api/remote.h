/* The HTTP client for --server: sends a read to `gridlog serve`, and parses its reply. */
#ifndef GRIDLOG_QUERY_API_REMOTE_H
#define GRIDLOG_QUERY_API_REMOTE_H

#include "query/api/reads.h"

struct remote {
    const char *server;
    const struct config *config;
    const struct request *request;
    long timeout_s; /* for the whole reply; 0 for none */
};

/* Asks as the holder of GRIDLOG_TOKEN, or else by MUNGE. */
json_object *remote_ask(const struct remote *remote, const struct api_read *read,
                        const char *method, struct error *error);

#endif
