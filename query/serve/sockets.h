/* The server's listening sockets. */
#ifndef GRIDLOG_QUERY_SERVE_SOCKETS_H
#define GRIDLOG_QUERY_SERVE_SOCKETS_H

#include "lib/base/error.h"

struct listener {
    int fd;
    int port;
    bool is_loopback;
    bool is_everywhere;
};

/* Port "0" takes a free one. Only a loopback address is accepted, unless `may_be_public`. */
MUST_CHECK bool sockets_listen(struct listener *listener, const char *host, const char *port,
                               bool may_be_public, struct error *error);

/* A Unix socket for this user and, unless it is empty, that group. -1 on failure. */
int sockets_listen_privately(const char *path, const char *group, struct error *error);

#endif
