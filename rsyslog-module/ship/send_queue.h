/*
 * Chooses the next spooled line to send on a connection, and tracks what is acknowledged.
 * Lines that come during the connection go first, then those never acknowledged, and last those
 * that a centre acknowledged but may have lost in a power cut.
 */
#ifndef GRIDLOG_SHIP_SEND_QUEUE_H
#define GRIDLOG_SHIP_SEND_QUEUE_H

#include "rsyslog-module/ship/spool.h"

struct send_queue;

/* Earlier connections had the lines before the position `acknowledged` acknowledged. */
struct send_queue *send_queue_begin(struct spool *spool, int64_t acknowledged, int64_t rewind_ms);

/* The line to send now, valid until the next call. False if all are sent. */
bool send_queue_next(struct send_queue *queue, struct raw_line *line);

/* That line was sent. The centre last answered at this steady time. */
void send_queue_note_sent(struct send_queue *queue, int64_t heard_at);

/* Returns the new `acknowledged`. An orderly close acknowledges all that was sent. */
int64_t send_queue_end(struct send_queue *queue, bool closed_in_order);

#endif
