/* An SSH tunnel from a port of this machine's loopback to one of another's. */
#ifndef GRIDLOG_QUERY_CLI_WATCH_TUNNEL_H
#define GRIDLOG_QUERY_CLI_WATCH_TUNNEL_H

#include <sys/types.h>

#include "lib/base/error.h"

struct tunnel {
    const char *host;
    const char *jump, *config; /* may be NULL */
    int local_port, remote_port;
    pid_t pid; /* 0 while no ssh runs */
};

/* Starts ssh, which may then still ask for a password. It ends with this process at the latest. */
MUST_CHECK bool tunnel_open(struct tunnel *tunnel, struct error *error);

/* False, with the cause, once ssh has ended. */
MUST_CHECK bool tunnel_check(struct tunnel *tunnel, struct error *error);

void tunnel_close(struct tunnel *tunnel);

#endif
