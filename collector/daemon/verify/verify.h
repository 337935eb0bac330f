/* gridlogd --verify: compares what the counters read with loops of known work. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_VERIFY_VERIFY_H
#define GRIDLOG_COLLECTOR_DAEMON_VERIFY_VERIFY_H

#include "lib/config/config.h"

/* Prints each check and the peak bandwidth. False unless some check passed and none failed. */
MUST_CHECK bool verify_print(const struct config *config, const char *root, struct error *error);

#endif
