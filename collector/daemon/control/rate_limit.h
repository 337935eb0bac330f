/* Limits each ordinary user's connections to the control socket, and their rate of messages. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_RATE_LIMIT_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_RATE_LIMIT_H

#include "collector/daemon/control/users.h"

/* Whether the user may keep a new connection, which their count and `count` already include. */
MUST_CHECK bool rate_limit_has_room(const struct user *user, size_t count, size_t most,
                                    struct error *error);

/* Whether another of the user's messages may be taken now. */
bool rate_limit_has_time(const struct user *user);

/* Around the work on one message. */
int64_t rate_limit_begin(void);
void rate_limit_charge(struct user *user, int64_t began);

#endif
