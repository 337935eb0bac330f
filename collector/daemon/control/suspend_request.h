/* Handles a `suspend` message: who may have the perf counters closed, and for how long. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_SUSPEND_REQUEST_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_SUSPEND_REQUEST_H

#include "collector/sampler/sample.h"
#include "lib/control/message.h"

/* Takes a request from the peer of that socket. When it returns true, no counter is open. */
MUST_CHECK bool suspend_request_grant(struct sample *sample, int socket,
                                      const struct message *message, struct error *error);

#endif
