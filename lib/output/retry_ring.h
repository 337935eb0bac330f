/*
 * Keeps a producer's newest lines in a ring buffer, so that they can be sent again.
 * Those already sent come before those that wait. Memory is touched only as far as the lines reach.
 */
#ifndef GRIDLOG_OUTPUT_RETRY_RING_H
#define GRIDLOG_OUTPUT_RETRY_RING_H

#include <stddef.h>

/* The room for each line. An epoch's lines are shorter on average, even with the longest names. */
#define RETRY_RING_LINE_BYTES 2048

/* Zero it, then reserve. The offsets are in ascending order, and each begins a line. */
struct retry_ring {
    char *bytes;
    size_t oldest;
    size_t next;         /* the next to send */
    size_t first_unsent; /* the first that was never sent */
    size_t end;
    size_t lines;
    size_t capacity; /* in bytes; waiting lines may fill it */
    size_t keep;     /* sent lines are dropped once there are more lines than this */
};

/* Makes room for `lines` and one of the greatest length, and keeps `keep`. Neither ever shrinks. */
void retry_ring_reserve(struct retry_ring *ring, size_t lines, size_t keep);

/* Appends a line and a newline. Returns how many lines that were never sent were dropped. */
size_t retry_ring_push(struct retry_ring *ring, const char *line, size_t length);

/* The waiting lines, each ending in a newline. Valid until the next push or reserve. */
const char *retry_ring_waiting(const struct retry_ring *ring, size_t *length);

/* Marks this many waiting bytes, which must be whole lines, as sent. */
void retry_ring_advance(struct retry_ring *ring, size_t length);

/* Makes every line wait again. */
void retry_ring_rewind(struct retry_ring *ring);

/* Drops the lines that were sent and do not wait again. */
void retry_ring_forget_sent(struct retry_ring *ring);

void retry_ring_release(struct retry_ring *ring);

#endif
