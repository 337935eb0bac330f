/* Memory and swap space. */
#include "collector/sampler/source.h"

#define PATH "/proc/meminfo"

enum { TOTAL, FREE, AVAILABLE, BUFFERS, CACHED, SHARED, RECLAIMABLE, SWAP_TOTAL, SWAP_FREE, KEYS };

struct memory {
    struct kept_file file; /* first, for source_close_file */
    int64_t bytes[KEYS];
};

static void parse(int64_t bytes[KEYS], const char *text)
{
    static const char *const keys[KEYS] = {
        "MemTotal:", "MemFree:",      "MemAvailable:", "Buffers:",  "Cached:",
        "Shmem:",    "SReclaimable:", "SwapTotal:",    "SwapFree:",
    };

    scan_keyed(text, 0, keys, bytes, KEYS);
    for (int i = 0; i < KEYS; i++)
        bytes[i] = amount_times(bytes[i], 1024);
}

static void report(const int64_t bytes[KEYS], struct record *node)
{
    const int64_t cache = amount_less(amount_add(bytes[BUFFERS], bytes[CACHED]), bytes[SHARED]);
    const int64_t available = bytes[AVAILABLE] != ABSENT
                                  ? bytes[AVAILABLE]
                                  : amount_add(amount_add(bytes[FREE], cache), bytes[RECLAIMABLE]);
    const int64_t used = amount_less(bytes[TOTAL], available);

    record_set(node, NODE_MEM_TOTAL_BYTES, bytes[TOTAL]);
    record_set(node, NODE_MEM_USED_BYTES, used);
    record_set(node, NODE_MEM_USED_PCT, amount_percent(used, bytes[TOTAL]));
    record_set(node, NODE_MEM_CACHE_BYTES, cache);
    record_set(node, NODE_MEM_SHARED_BYTES, bytes[SHARED]);
    record_set(node, NODE_SWAP_TOTAL_BYTES, bytes[SWAP_TOTAL]);
    record_set(node, NODE_SWAP_USED_BYTES, amount_less(bytes[SWAP_TOTAL], bytes[SWAP_FREE]));
}

static bool read_memory(void *state, struct reader *reader, struct sample *sample,
                        struct error *error)
{
    struct memory *memory = state;
    const char *text = reader_read_piece(reader, &memory->file, PATH, error);

    if (text == NULL)
        return false;
    parse(memory->bytes, text);
    if (memory->bytes[TOTAL] == ABSENT)
        return reader_reject(reader, PATH, "MemTotal", error);
    report(memory->bytes, &sample->node);
    return true;
}

static void show_memory(const void *state)
{
    static const char *const names[KEYS] = {
        "total",  "free",        "available",  "buffers",   "cached",
        "shared", "reclaimable", "swap_total", "swap_free",
    };
    const struct memory *memory = state;

    for (int i = 0; i < KEYS; i++)
        source_show(memory->bytes[i], "memory.%s_bytes", names[i]);
}

const struct source source_memory = {
    .name = "memory",
    .state_size = sizeof(struct memory),
    .read = read_memory,
    .show = show_memory,
    .close = source_close_file,
};
