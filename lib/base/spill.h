/*
 * An output stream that a slow reader cannot hold up. Once the reader has kept it waiting for a
 * second in all, the rest goes to a temporary file, and is passed on when the stream is closed.
 * Past 1 GB, or with no room for the file, it waits after all.
 */
#ifndef GRIDLOG_BASE_SPILL_H
#define GRIDLOG_BASE_SPILL_H

#include <stdio.h>

/* It writes to `out`, which it leaves open, and which ends in the descriptor. Errors are out's. */
FILE *spill_open(FILE *out, int fd);

#endif
