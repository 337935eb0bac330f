#include "lib/output/retry_ring.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/record/line.h"

/* Lines move to the front once the gap there is this part of their size. */
#define GAP_DIVISOR 4

void retry_ring_reserve(struct retry_ring *ring, size_t lines, size_t keep)
{
    const size_t capacity = lines * RETRY_RING_LINE_BYTES + LINE_SIZE;

    if (keep > ring->keep)
        ring->keep = keep;
    if (capacity > ring->capacity) {
        ring->bytes = memory_check(realloc(ring->bytes, capacity + capacity / GAP_DIVISOR));
        ring->capacity = capacity;
    }
}

/* True if that line was never sent. */
static bool remove_oldest(struct retry_ring *ring)
{
    const char *newline = memchr(ring->bytes + ring->oldest, '\n', ring->end - ring->oldest);

    ring->oldest = (size_t)(newline + 1 - ring->bytes);
    ring->lines--;
    if (ring->next < ring->oldest)
        ring->next = ring->oldest;
    if (ring->first_unsent >= ring->oldest)
        return false;
    ring->first_unsent = ring->oldest;
    return true;
}

static void close_gap(struct retry_ring *ring)
{
    const size_t gap = ring->oldest;

    memmove(ring->bytes, ring->bytes + gap, ring->end - gap);
    ring->oldest = 0;
    ring->next -= gap;
    ring->first_unsent -= gap;
    ring->end -= gap;
}

size_t retry_ring_push(struct retry_ring *ring, const char *line, size_t length)
{
    size_t lost = 0;

    while (ring->end - ring->oldest + length + 1 > ring->capacity)
        lost += remove_oldest(ring);
    if (ring->oldest > (ring->end - ring->oldest) / GAP_DIVISOR)
        close_gap(ring);
    memcpy(ring->bytes + ring->end, line, length);
    ring->end += length;
    ring->bytes[ring->end++] = '\n';
    ring->lines++;
    return lost;
}

const char *retry_ring_waiting(const struct retry_ring *ring, size_t *length)
{
    *length = ring->end - ring->next;
    return ring->bytes + ring->next;
}

void retry_ring_advance(struct retry_ring *ring, size_t length)
{
    ring->next += length;
    if (ring->first_unsent < ring->next)
        ring->first_unsent = ring->next;
    /* While lines wait, the receiver may be stalled with the sent ones still unread. */
    while (ring->next == ring->end && ring->lines > ring->keep)
        remove_oldest(ring);
}

void retry_ring_rewind(struct retry_ring *ring)
{
    ring->next = ring->oldest;
}

void retry_ring_forget_sent(struct retry_ring *ring)
{
    while (ring->oldest < ring->next)
        remove_oldest(ring);
}

void retry_ring_release(struct retry_ring *ring)
{
    free(ring->bytes);
}
