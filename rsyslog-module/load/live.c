#include "rsyslog-module/load/live.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"

#define ROUND_BYTES (4 << 20)
#define SET_BITS 16
#define SET_SIZE 8

typedef VECTOR(char) line_buffer; /* each line with its newline */

struct live {
    line_buffer current;  /* the lines of this round */
    line_buffer previous; /* and of the round before */
    size_t previous_used;
    uint64_t archived[1 << SET_BITS][SET_SIZE]; /* hashes, newest first in each set */
};

struct live *live_open(void)
{
    return memory_zeroed(1, sizeof(struct live));
}

/* Eight bytes at a step, since every line is hashed twice. */
static uint64_t hash_of(struct raw_line line)
{
    size_t done = line.length % sizeof(uint64_t);
    uint64_t hash = text_hash(line.bytes, done) + line.length;

    for (uint64_t word; done < line.length; done += sizeof word) {
        memcpy(&word, line.bytes + done, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

static uint64_t *set_of(struct live *live, uint64_t hash)
{
    return live->archived[hash >> (64 - SET_BITS)];
}

void live_note_archived(struct live *live, struct raw_line line)
{
    const uint64_t hash = hash_of(line);
    uint64_t *set = set_of(live, hash);

    memmove(set + 1, set, (SET_SIZE - 1) * sizeof *set);
    set[0] = hash;
}

static bool is_archived(struct live *live, struct raw_line line)
{
    const uint64_t hash = hash_of(line);
    const uint64_t *set = set_of(live, hash);

    for (size_t i = 0; i < SET_SIZE; i++) {
        if (set[i] == hash)
            return true;
    }
    return false;
}

void live_hold(struct live *live, struct raw_line line)
{
    VECTOR_APPEND(&live->current, line.bytes, line.length);
    VECTOR_PUSH(&live->current, '\n');
}

bool live_is_full(const struct live *live)
{
    return live->current.count >= ROUND_BYTES;
}

bool live_is_empty(const struct live *live)
{
    return live->current.count == 0 && live->previous.count == 0;
}

bool live_next_missed(struct live *live, struct raw_line *line)
{
    const line_buffer previous = live->previous;

    while (live->previous_used < previous.count) {
        const char *start = previous.items + live->previous_used;
        const char *newline = memchr(start, '\n', previous.count - live->previous_used);

        *line = (struct raw_line){start, (size_t)(newline - start)};
        live->previous_used += line->length + 1;
        if (!is_archived(live, *line))
            return true;
    }
    live->previous = live->current;
    live->previous_used = 0;
    live->current = previous;
    live->current.count = 0;
    return false;
}

void live_close(struct live *live)
{
    free(live->current.items);
    free(live->previous.items);
    free(live);
}
