/* Memory, the pool of huge pages and swap space. */
#include "collector/sampler/folder.h"
#include "collector/sampler/source.h"
#include "collector/sources/zfs_arc.h"

#define PATH "/proc/meminfo"
#define HUGE_PATH "/sys/kernel/mm/hugepages"

enum {
    TOTAL,
    FREE,
    AVAILABLE,
    BUFFERS,
    CACHED,
    SHARED,
    RECLAIMABLE,
    SWAP_TOTAL,
    SWAP_FREE,
    HUGE_PAGE_SIZE,
    HUGE_POOL,
    SIZES,
    HUGE_PAGES = SIZES,
    HUGE_PAGES_FREE,
    KEYS
};

struct memory {
    struct kept_file file;
    struct zfs_arc arc;
    int64_t bytes[KEYS];
};

static void parse(int64_t bytes[KEYS], const char *text)
{
    static const char *const keys[KEYS] = {
        "MemTotal:", "MemFree:",         "MemAvailable:",   "Buffers:",  "Cached:",
        "Shmem:",    "SReclaimable:",    "SwapTotal:",      "SwapFree:", "Hugepagesize:",
        "Hugetlb:",  "HugePages_Total:", "HugePages_Free:",
    };

    scan_keyed(text, 0, keys, bytes, KEYS);
    for (int i = 0; i < SIZES; i++)
        bytes[i] = amount_times(bytes[i], 1024);
}

static int64_t free_in_pools(const struct reader *reader)
{
    struct folder pools;
    int64_t bytes = 0;

    if (!folder_open_rooted(&pools, reader, HUGE_PATH))
        return ABSENT;
    for (const char *name; (name = folder_next(&pools)) != NULL;) {
        const int64_t pages = reader_peek_number(reader, HUGE_PATH "/%s/free_hugepages", name);

        if (scan_prefix(&name, "hugepages-"))
            bytes = amount_add(bytes, amount_times(amount_times(pages, 1024), scan_number(&name)));
    }
    folder_close(&pools);
    return bytes;
}

/* Only the pool's total covers pages of every size. */
static void report_huge_pages(const int64_t bytes[KEYS], const struct reader *reader,
                              struct record *node)
{
    const int64_t of_default_size = amount_times(bytes[HUGE_PAGES], bytes[HUGE_PAGE_SIZE]);
    const int64_t pool = bytes[HUGE_POOL] != ABSENT ? bytes[HUGE_POOL] : of_default_size;
    const int64_t unused = pool == of_default_size
                               ? amount_times(bytes[HUGE_PAGES_FREE], bytes[HUGE_PAGE_SIZE])
                               : free_in_pools(reader);

    record_set(node, NODE_MEM_HUGE_TOTAL_BYTES, pool);
    record_set(node, NODE_MEM_HUGE_USED_BYTES, amount_less(pool, unused));
}

static void report(struct memory *memory, struct reader *reader, struct record *node)
{
    const int64_t *bytes = memory->bytes;
    const int64_t cache = amount_less(amount_add(bytes[BUFFERS], bytes[CACHED]), bytes[SHARED]);
    const int64_t available = bytes[AVAILABLE] != ABSENT
                                  ? bytes[AVAILABLE]
                                  : amount_add(amount_add(bytes[FREE], cache), bytes[RECLAIMABLE]);
    const int64_t arc = zfs_arc_reclaimable(&memory->arc, reader,
                                            amount_less(bytes[TOTAL], available), bytes[TOTAL]);
    const int64_t used = amount_less(bytes[TOTAL], amount_add(available, arc));

    report_huge_pages(bytes, reader, node);
    record_set(node, NODE_MEM_TOTAL_BYTES, bytes[TOTAL]);
    record_set(node, NODE_MEM_USED_BYTES, used);
    record_set(node, NODE_MEM_USED_PCT, amount_percent(used, bytes[TOTAL]));
    record_set(node, NODE_MEM_CACHE_BYTES, amount_add(cache, arc));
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
    report(memory, reader, &sample->node);
    return true;
}

static void show_memory(const void *state)
{
    static const char *const names[] = {
        "total",  "free",        "available",  "buffers",   "cached",
        "shared", "reclaimable", "swap_total", "swap_free",
    };
    const struct memory *memory = state;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        source_show(memory->bytes[i], "memory.%s_bytes", names[i]);
}

static void close_memory(void *state)
{
    struct memory *memory = state;

    kept_file_close(&memory->file);
    kept_file_close(&memory->arc.file);
}

const struct source source_memory = {
    .name = "memory",
    .state_size = sizeof(struct memory),
    .read = read_memory,
    .show = show_memory,
    .close = close_memory,
};
