/* Who may have the hardware counters released, and for how long. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_SUSPENSION_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_SUSPENSION_H

#include "collector/sampler/sample.h"
#include "lib/control/message.h"

/* Takes a request from the peer of that socket. When it returns true, no counter is open. */
MUST_CHECK bool suspension_grant(struct sample *sample, int socket, const struct message *message,
                                 struct error *error);

#endif
