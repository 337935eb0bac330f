/* What the kernel can vouch for of a client's claims. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_PEER_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_PEER_H

#include <stdint.h>

/*
 * The longest that the process at the other end of this socket can have run: 0 if it has gone, and
 * the time since boot if it is hidden.
 */
int64_t peer_age_ms(int socket);

#endif
