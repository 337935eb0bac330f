#include "lib/store/db/packed/bits.h"

#include <assert.h>

#include "lib/store/db/engine.h"

struct bits bits_unpack(const void *bytes, size_t size)
{
    return (struct bits){.is_unpacking = true,
                         .next = bytes,
                         .end = size > 0 ? (const uint8_t *)bytes + size : bytes};
}

bool bits_expect(struct bits *bits, bool condition)
{
    bits->is_damaged |= !condition;
    return !bits->is_damaged;
}

void bits_report(struct db *db, const char *table)
{
    db_fail(db,
            "the store %s is corrupt (a row of %s cannot be unpacked); restore a backup, or load "
            "the archive into a new store",
            db_name(db), table);
}

static int length_of(uint64_t value)
{
    return value == 0 ? 0 : 64 - __builtin_clzll(value);
}

/* The lowest `width` bits, at most 32, the least significant first. */
static inline uint64_t code_short(struct bits *bits, uint64_t value, int width)
{
    const uint64_t mask = (UINT64_C(1) << width) - 1;

    if (!bits->is_unpacking) {
        bits->pending |= (value & mask) << bits->pending_count;
        for (bits->pending_count += width; bits->pending_count >= 8; bits->pending_count -= 8) {
            VECTOR_PUSH(&bits->packed, (uint8_t)bits->pending);
            bits->pending >>= 8;
        }
        return value & mask;
    }
    for (; bits->pending_count < width && bits->next != bits->end; bits->pending_count += 8)
        bits->pending |= (uint64_t)*bits->next++ << bits->pending_count;
    if (!bits_expect(bits, bits->pending_count >= width))
        return 0;
    value = bits->pending & mask;
    bits->pending >>= width;
    bits->pending_count -= width;
    return value;
}

/* A number of a known length, without its leading 1. */
static uint64_t code_digits(struct bits *bits, uint64_t value, int length)
{
    if (length == 0 || !bits_expect(bits, length > 0 && length <= 64))
        return 0;

    const int low = length > 33 ? 32 : length - 1;
    const uint64_t digits = code_short(bits, value, low) | UINT64_C(1) << (length - 1);
    return length > 33 ? digits | code_short(bits, value >> 32, length - 33) << 32 : digits;
}

struct value bits_finish(struct bits *bits, struct db_bulk *bulk)
{
    assert(!bits->is_damaged);
    code_short(bits, 0, 7);
    return BLOB(db_bulk_own(bulk, bits->packed.items), bits->packed.count);
}

bool bits_flag(struct bits *bits, bool value)
{
    return code_short(bits, value, 1) != 0;
}

int64_t bits_up_to(struct bits *bits, int64_t value, int64_t limit)
{
    if (limit == 0 || !bits_flag(bits, value != 0))
        return 0;

    const int width = length_of((uint64_t)length_of((uint64_t)limit) - 1);
    const int length = 1 + (int)code_short(bits, (uint64_t)length_of((uint64_t)value) - 1, width);
    const uint64_t found = code_digits(bits, (uint64_t)value, length);
    return bits_expect(bits, found <= (uint64_t)limit) ? (int64_t)found : 0;
}

/* 0, -1, 1, -2 and so on become 0, 1, 2, 3. */
static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

/* Elias's gamma code, of a small change plus 1. */
static int code_change(struct bits *bits, int change)
{
    const uint64_t code = zigzag((uint64_t)change) + 1;
    int length = 1;

    while (length < 8 && bits_flag(bits, length < length_of(code)))
        length++;
    return (int)unzigzag(code_digits(bits, code, length) - 1);
}

int64_t bits_near(struct bits *bits, int64_t value, int64_t expected, int *length)
{
    const uint64_t distance = zigzag((uint64_t)value - (uint64_t)expected);

    *length += code_change(bits, length_of(distance) - *length);
    return (int64_t)((uint64_t)expected + unzigzag(code_digits(bits, distance, *length)));
}

const char *bits_text(struct bits *bits, const char *text, int64_t limit)
{
    const size_t length =
        (size_t)bits_up_to(bits, bits->is_unpacking ? 0 : (int64_t)strlen(text), limit);
    char *found = bits->is_unpacking ? memory_zeroed(length + 1, 1) : NULL;

    for (size_t i = 0; i < length; i++) {
        if (found != NULL)
            found[i] = (char)code_short(bits, 0, 8);
        else
            code_short(bits, (uint8_t)text[i], 8);
    }
    return found != NULL ? found : text;
}
