#include "lib/record/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/record/line.h"

/* Lines move to the front once the gap there is this part of their size. */
#define GAP_DIVISOR 4

void backlog_reserve(struct backlog *backlog, size_t lines, size_t keep)
{
    const size_t capacity = lines * BACKLOG_LINE_BYTES + LINE_SIZE;

    if (keep > backlog->keep)
        backlog->keep = keep;
    if (capacity > backlog->capacity) {
        backlog->bytes = memory_check(realloc(backlog->bytes, capacity + capacity / GAP_DIVISOR));
        backlog->capacity = capacity;
    }
}

/* True if that line was never sent. */
static bool remove_oldest(struct backlog *backlog)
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

static void close_gap(struct backlog *backlog)
{
    const size_t gap = backlog->oldest;

    memmove(backlog->bytes, backlog->bytes + gap, backlog->end - gap);
    backlog->oldest = 0;
    backlog->next -= gap;
    backlog->fresh -= gap;
    backlog->end -= gap;
}

size_t backlog_push(struct backlog *backlog, const char *line, size_t length)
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

const char *backlog_waiting(const struct backlog *backlog, size_t *length)
{
    *length = backlog->end - backlog->next;
    return backlog->bytes + backlog->next;
}

void backlog_advance(struct backlog *backlog, size_t length)
{
    backlog->next += length;
    if (backlog->fresh < backlog->next)
        backlog->fresh = backlog->next;
    /* While lines wait, the receiver may be stalled with the sent ones still unread. */
    while (backlog->next == backlog->end && backlog->lines > backlog->keep)
        remove_oldest(backlog);
}

void backlog_rewind(struct backlog *backlog)
{
    backlog->next = backlog->oldest;
}

void backlog_forget_sent(struct backlog *backlog)
{
    while (backlog->oldest < backlog->next)
        remove_oldest(backlog);
}

void backlog_release(struct backlog *backlog)
{
    free(backlog->bytes);
}
