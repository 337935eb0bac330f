#include "lib/output/retry_ring.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/record/line.h"

/* Lines move to the front once the gap there is this part of their size. */
#define GAP_DIVISOR 4

void retry_ring_reserve(struct retry_ring *backlog, size_t lines, size_t keep)
{
    const size_t capacity = lines * RETRY_RING_LINE_BYTES + LINE_SIZE;

    if (keep > backlog->keep)
        backlog->keep = keep;
    if (capacity > backlog->capacity) {
        backlog->bytes = memory_check(realloc(backlog->bytes, capacity + capacity / GAP_DIVISOR));
        backlog->capacity = capacity;
    }
}

/* True if that line was never sent. */
static bool remove_oldest(struct retry_ring *backlog)
{
    const char *newline =
        memchr(backlog->bytes + backlog->oldest, '\n', backlog->end - backlog->oldest);

    backlog->oldest = (size_t)(newline + 1 - backlog->bytes);
    backlog->lines--;
    if (backlog->next < backlog->oldest)
        backlog->next = backlog->oldest;
    if (backlog->fresh >= backlog->oldest)
        return false;
    backlog->fresh = backlog->oldest;
    return true;
}

static void close_gap(struct retry_ring *backlog)
{
    const size_t gap = backlog->oldest;

    memmove(backlog->bytes, backlog->bytes + gap, backlog->end - gap);
    backlog->oldest = 0;
    backlog->next -= gap;
    backlog->fresh -= gap;
    backlog->end -= gap;
}

size_t retry_ring_push(struct retry_ring *backlog, const char *line, size_t length)
{
    size_t lost = 0;

    while (backlog->end - backlog->oldest + length + 1 > backlog->capacity)
        lost += remove_oldest(backlog);
    if (backlog->oldest > (backlog->end - backlog->oldest) / GAP_DIVISOR)
        close_gap(backlog);
    memcpy(backlog->bytes + backlog->end, line, length);
    backlog->end += length;
    backlog->bytes[backlog->end++] = '\n';
    backlog->lines++;
    return lost;
}

const char *retry_ring_waiting(const struct retry_ring *backlog, size_t *length)
{
    *length = backlog->end - backlog->next;
    return backlog->bytes + backlog->next;
}

void retry_ring_advance(struct retry_ring *backlog, size_t length)
{
    backlog->next += length;
    if (backlog->fresh < backlog->next)
        backlog->fresh = backlog->next;
    /* While lines wait, the receiver may be stalled with the sent ones still unread. */
    while (backlog->next == backlog->end && backlog->lines > backlog->keep)
        remove_oldest(backlog);
}

void retry_ring_rewind(struct retry_ring *backlog)
{
    backlog->next = backlog->oldest;
}

void retry_ring_forget_sent(struct retry_ring *backlog)
{
    while (backlog->oldest < backlog->next)
        remove_oldest(backlog);
}

void retry_ring_release(struct retry_ring *backlog)
{
    free(backlog->bytes);
}
