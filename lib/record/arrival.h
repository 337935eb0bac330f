/* Reads a line's arrival time at the centre from the archive's header. */
#ifndef GRIDLOG_RECORD_ARRIVAL_H
#define GRIDLOG_RECORD_ARRIVAL_H

#include <stddef.h>
#include <stdint.h>

/*
 * The time that begins a raw line, if a syslog message with its <PRI> follows, as in the archive.
 * Else ABSENT: in a node's own log, that time is by the node's clock.
 */
int64_t arrival_read(const char *raw, size_t length);

#endif
