/* An HTTP listener, with a thread for each connection, so that a slow query delays no other. */
#ifndef GRIDLOG_QUERY_SERVE_HTTP_H
#define GRIDLOG_QUERY_SERVE_HTTP_H

#include "query/serve/exchange.h"

struct http_listener {
    const struct site *site;
    int socket; /* http_start takes it over */
    bool is_for_proxy;
    const char *certificate, *key; /* in PEM; NULL without TLS */
    unsigned most_connections;
    struct MHD_Daemon *daemon;
};

/* The listener must stay where it is until it is stopped. */
MUST_CHECK bool http_start(struct http_listener *listener, struct error *error);

/* Waits for the requests that are being worked on. */
void http_stop(struct http_listener *listener);

#endif
