/*
 * A producer numbers records as one stream, and writes their lines to an output.
 * That is syslog[:SOCKET], stdout or file:PATH. Lines wait in a ring until the output takes them;
 * when the ring is full the oldest are dropped and counted, and leave a hole in `seq`.
 *
 * To syslog, a line is one datagram with priority local0.info and tag `gridlog`. Datagrams die
 * with the daemon that had not read them, so after a reconnect the newest lines are sent again.
 * The other outputs get bare lines, once. Ignore SIGPIPE to outlive the reader of a pipe.
 */
#ifndef GRIDLOG_OUTPUT_PRODUCER_H
#define GRIDLOG_OUTPUT_PRODUCER_H

#include "lib/record/record.h"

#define PRODUCER_DEFAULT_SOCKET "/run/gridlog/syslog/socket"

/* The ring holds this many lines from the start; more, where they are shorter than the limit. */
#define PRODUCER_LEAST_LINES 512

struct producer;

/* Begins a new stream. A syslog socket need not exist yet. NULL on a wrong or unusable output. */
struct producer *producer_open(const char *output, struct error *error);

/* Changes or reopens the output, keeping the stream and the waiting lines. */
MUST_CHECK bool producer_redirect(struct producer *producer, const char *output,
                                  struct error *error);

/* Makes the ring hold at least this many lines. The only call after opening that allocates. */
void producer_reserve(struct producer *producer, size_t lines);

/* Sets the record's stream and seq, and queues its line. One past a limit counts as dropped. */
void producer_put(struct producer *producer, struct record *record);

/* Writes what the output takes without waiting, reconnecting if need be. True if nothing waits. */
bool producer_flush(struct producer *producer);

/* After a flush that left lines: a descriptor to poll for POLLOUT, or -1 to try again later. */
int producer_blocked_on(const struct producer *producer);

/* The errno that made the last flush leave lines (EAGAIN: the output is slow), else 0. */
int producer_fault(const struct producer *producer);

/* Flushes, waiting at most this long. True if nothing waits. */
bool producer_drain(struct producer *producer, int64_t timeout_ms);

size_t producer_waiting_bytes(const struct producer *producer);

int64_t producer_dropped(const struct producer *producer);

void producer_close(struct producer *producer);

#endif
