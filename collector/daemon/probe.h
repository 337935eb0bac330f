/* gridlogd --probe: reads each source once, in this process, and prints what it found. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_PROBE_H
#define GRIDLOG_COLLECTOR_DAEMON_PROBE_H

#include "lib/config/config.h"

void probe_print(const struct config *config, const char *root);

#endif
