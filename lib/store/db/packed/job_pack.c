#include "lib/store/db/packed/job_pack.h"

#include <stdlib.h>

/* Those that seldom change come last, which keeps the mask short. */
static const enum job_row_text texts[] = {ROW_USER,    ROW_ACCOUNT,    ROW_PARTITION,
                                          ROW_COMMAND, ROW_MAIN_CAUSE, ROW_QOS};
static const enum job_row_number numbers[] = {ROW_ATTEMPT,
                                              ROW_VALID_FROM,
                                              ROW_SUBMITTED,
                                              ROW_TIE_BREAK,
                                              ROW_STARTED,
                                              ROW_ELAPSED,
                                              ROW_WAIT,
                                              ROW_CPU_PCT,
                                              ROW_EFFICIENCY_PCT,
                                              ROW_MEM_PCT,
                                              ROW_WASTED_CORE_HOURS,
                                              ROW_UNUSED_GIB_HOURS,
                                              ROW_ENERGY_J,
                                              ROW_CPUS,
                                              ROW_MEM_BYTES,
                                              ROW_ENDING,
                                              ROW_COVERAGE_PCT,
                                              ROW_GPUS,
                                              ROW_GPU_PCT,
                                              ROW_WASTED_GPU_HOURS,
                                              ROW_GPU_ENERGY_J,
                                              ROW_ORIGIN,
                                              ROW_SUSPENDED,
                                              ROW_IS_CLAIMED};

#define TEXT_COUNT COUNT_OF(texts)

_Static_assert(TEXT_COUNT + COUNT_OF(numbers) == JOB_PACK_COLUMN_COUNT, "the header has the count");

struct job_row_columns job_pack_columns(void)
{
    struct job_row_columns columns = {0};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        columns.numbers |= ROW_BIT(numbers[i]);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        columns.texts |= ROW_BIT(texts[i]);
    return columns;
}

static void put_varint(struct job_pack *pack, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        VECTOR_PUSH(&pack->bytes, (unsigned char)(value | 0x80));
    VECTOR_PUSH(&pack->bytes, (unsigned char)value);
}

/* ABSENT is 0, so that it is near the usual values. */
static uint64_t encode_number(int64_t number)
{
    return number == ABSENT ? 0 : (uint64_t)number + (number >= 0);
}

static int64_t decode_number(uint64_t code)
{
    return code == 0 ? ABSENT : (int64_t)(code - (code <= UINT64_C(1) << 63));
}

/* From 1, in the order of their first use; 0 for NULL. */
static uint64_t index_text(struct job_pack *pack, const char *text)
{
    void **index = text != NULL ? hash_map_at(&pack->texts, text, strlen(text)) : NULL;

    if (index != NULL && *index == NULL)
        *index = (void *)(uintptr_t)pack->texts.count; /* NOLINT(performance-no-int-to-ptr) */
    return index != NULL ? (uintptr_t)*index : 0;
}

void job_pack_add(struct job_pack *pack, const struct job_row *row)
{
    uint64_t codes[JOB_PACK_COLUMN_COUNT];
    uint64_t known = pack->texts.count;
    uint64_t mask = 0;

    for (size_t i = 0; i < JOB_PACK_COLUMN_COUNT; i++) {
        codes[i] = i < TEXT_COUNT ? index_text(pack, row->texts[texts[i]])
                                  : encode_number(row->of[numbers[i - TEXT_COUNT]]);
        mask |= (uint64_t)(codes[i] != pack->last[i]) << i;
    }
    put_varint(pack, mask);
    for (size_t i = 0; i < JOB_PACK_COLUMN_COUNT; i++) {
        const uint64_t difference = codes[i] - pack->last[i];

        if (difference != 0)
            put_varint(pack, i < TEXT_COUNT ? codes[i] : difference << 1 ^ -(difference >> 63));
        if (i < TEXT_COUNT && codes[i] > known) {
            VECTOR_APPEND(&pack->bytes, row->texts[texts[i]], strlen(row->texts[texts[i]]) + 1);
            known++;
        }
        pack->last[i] = codes[i];
    }
}

void job_pack_finish(struct job_pack *pack)
{
    hash_map_free(&pack->texts);
}

struct unpacking {
    const unsigned char *next;
    const unsigned char *end;
    bool has_failed;
    VECTOR(const char *) texts;
};

static inline uint64_t take_varint(struct unpacking *from)
{
    uint64_t value = 0;

    for (int shift = 0; from->next < from->end && shift < 64; shift += 7) {
        const unsigned char byte = *from->next++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    from->has_failed = true;
    return 0;
}

static const char *take_text(struct unpacking *from, uint64_t index)
{
    const unsigned char *end = index == from->texts.count + 1
                                   ? memchr(from->next, 0, (size_t)(from->end - from->next))
                                   : NULL;

    if (end != NULL) {
        VECTOR_PUSH(&from->texts, (const char *)from->next);
        from->next = end + 1;
    }
    from->has_failed |= index > from->texts.count;
    return index > 0 && index <= from->texts.count ? from->texts.items[index - 1] : NULL;
}

bool job_pack_visit(const unsigned char *bytes, size_t size,
                    void (*visit)(void *context, const struct job_row *row), void *context)
{
    struct unpacking from = {bytes, .end = bytes + size};
    struct job_row row = job_row_empty();
    uint64_t codes[JOB_PACK_COLUMN_COUNT] = {0};

    while (from.next < from.end && !from.has_failed) {
        uint64_t mask = take_varint(&from);

        from.has_failed |= mask >> JOB_PACK_COLUMN_COUNT != 0;
        for (; mask != 0 && !from.has_failed; mask &= mask - 1) {
            const size_t i = (size_t)__builtin_ctzll(mask);
            const uint64_t value = take_varint(&from);

            if (i < TEXT_COUNT) {
                row.texts[texts[i]] = take_text(&from, value);
            } else {
                codes[i] += value >> 1 ^ -(value & 1);
                row.of[numbers[i - TEXT_COUNT]] = decode_number(codes[i]);
            }
        }
        if (!from.has_failed)
            visit(context, &row);
    }
    free((void *)from.texts.items);
    return !from.has_failed;
}
