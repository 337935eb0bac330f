/* Rotates the node's raw log files by size, so that they reach back further than the spool. */
#ifndef GRIDLOG_RSYSLOG_MODULE_SHIP_RAW_ROTATION_H
#define GRIDLOG_RSYSLOG_MODULE_SHIP_RAW_ROTATION_H

#include "lib/config/config.h"

/* The bytes that the rotated files may take, given the state of the config's spool. */
int64_t raw_rotation_allowance(const struct config *config);

/*
 * Compresses the file into the next PATH.full.NUMBER.gz, and deletes the oldest of those past the
 * allowance. It uses no clock.
 */
MUST_CHECK bool raw_rotation_rotate(const char *path, int64_t allowance, struct error *error);

#endif
