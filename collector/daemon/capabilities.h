/* The capabilities that the collector needs on this node. See docs/security.md. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CAPABILITIES_H
#define GRIDLOG_COLLECTOR_DAEMON_CAPABILITIES_H

#include "lib/base/privilege.h"
#include "lib/config/config.h"

/* They follow from the hardware and not from `disable`, which a reload can change. */
uint64_t capabilities_find(const struct config *config, const char *root);

#endif
