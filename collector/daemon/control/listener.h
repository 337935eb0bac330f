/* Listens on a Unix socket. If it cannot, it logs that once and keeps trying. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_LISTENER_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_LISTENER_H

#include "collector/sampler/loop.h"

struct listener;

/*
 * `accepted` owns the descriptor that it is given. A private socket is closed to other users, and
 * logs no failure, since its clients then use the public one.
 */
struct listener *listener_open(struct loop *loop, const char *path, bool is_private,
                               void (*accepted)(void *context, int fd), void *context);

const char *listener_path(const struct listener *listener);

/* Removes the socket, after handing over the connections that were already made. */
void listener_close(struct listener *listener);

#endif
