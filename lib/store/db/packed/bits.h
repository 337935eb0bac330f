/*
 * Packs integers into as few bits as their size needs, and unpacks them.
 * Each function does both: packing, it writes the value and returns it; unpacking, it ignores the
 * value and returns the one that was written. So one piece of code defines a format both ways.
 */
#ifndef GRIDLOG_STORE_DB_PACKED_BITS_H
#define GRIDLOG_STORE_DB_PACKED_BITS_H

#include "lib/store/db/db.h"

/* Zero it to pack. */
struct bits {
    bool is_unpacking;
    bool is_damaged; /* it was read past its end, or broke a limit; all else then reads as 0 */
    const uint8_t *next;
    const uint8_t *end;
    VECTOR(uint8_t) packed;
    uint64_t pending;
    int pending_count;
};

struct bits bits_unpack(const void *bytes, size_t size);

/* Ends the packing. The bulk owns the bytes. */
struct value bits_finish(struct bits *bits, struct db_bulk *bulk);

/* Marks it as damaged unless this holds. Returns whether it is sound. */
bool bits_expect(struct bits *bits, bool condition);

/* Fails the store over a damaged row of this table. */
void bits_report(struct db *db, const char *table);

bool bits_flag(struct bits *bits, bool value);

/* From 0 to the limit. A 0 takes one bit. */
int64_t bits_up_to(struct bits *bits, int64_t value, int64_t limit);

/*
 * Any integer, by its distance from the expected one. `length` holds the distance's length in bits
 * from one call to the next, since that seldom changes much along a series. It begins as 0.
 */
int64_t bits_near(struct bits *bits, int64_t value, int64_t expected, int *length);

/* A text that is not NULL, of at most `limit` bytes. Unpacking allocates it. */
const char *bits_text(struct bits *bits, const char *text, int64_t limit);

#endif
