/* gridlogd's main loop: the epoch timer, signals, reloads, and writing each sample. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_DAEMON_H
#define GRIDLOG_COLLECTOR_DAEMON_DAEMON_H

#include "collector/daemon/options.h"

/*
 * Returns after the last sample. It takes over SIGHUP, SIGINT, SIGTERM and SIGUSR1 for good, and a
 * reload rewrites `config`.
 */
MUST_CHECK bool daemon_run(const struct daemon_options *options, struct config *config,
                           struct error *error);

#endif
