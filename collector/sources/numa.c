/* Memory by NUMA node: each socket's share, how evenly it is filled, and misplaced pages. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/source.h"
#include "collector/sources/zfs_arc.h"

#define NODE_PATH "/sys/devices/system/node"
#define ONLINE_PATH NODE_PATH "/online"

/* An ARC under one part in this many of the smallest node is left in its used memory. */
#define SMALL_ARC_PARTS 50

enum { TOTAL, FREE, FILE_PAGES, SHARED, RECLAIMABLE, SIZES };
enum { HITS, MISSES, COUNTS };

struct numa_node {
    int id;
    int socket;      /* NOT_KNOWN if it has no CPUs, or has some in several sockets */
    int64_t package; /* the id of that socket, or ABSENT */
    char meminfo_path[64];
    char numastat_path[64];
    struct kept_file meminfo;
    struct kept_file numastat;
    int64_t bytes[SIZES];
    struct counter pages[COUNTS];
};

struct numa {
    struct kept_file online_file;
    char *online; /* as it was when the nodes were listed; "" where there is no such file */
    unsigned topology_version;
    VECTOR(struct numa_node) nodes;
    struct zfs_arc arc;
};

static int socket_of_cpus(const char *cpulist, const struct sample *sample)
{
    int found = NOT_KNOWN;

    for (int64_t first, last; scan_range(&cpulist, &first, &last);) {
        for (int64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++) {
            const int socket = sample_socket_of(sample, cpu);

            if (socket != NOT_KNOWN && found != NOT_KNOWN && socket != found)
                return NOT_KNOWN;
            if (socket != NOT_KNOWN)
                found = socket;
        }
    }
    return found;
}

static void add_node(struct numa *numa, const struct reader *reader, const struct sample *sample,
                     int id)
{
    struct numa_node node = {.id = id};
    char cpulist[MAX_CPUS / 2 * sizeof "4095"];

    reader_peek(reader, cpulist, sizeof cpulist, NODE_PATH "/node%d/cpulist", id);
    node.socket = socket_of_cpus(cpulist, sample);
    node.package =
        node.socket != NOT_KNOWN ? sample->topology.package_ids.items[node.socket] : ABSENT;
    snprintf(node.meminfo_path, sizeof node.meminfo_path, NODE_PATH "/node%d/meminfo", id);
    snprintf(node.numastat_path, sizeof node.numastat_path, NODE_PATH "/node%d/numastat", id);
    VECTOR_PUSH(&numa->nodes, node);
}

static void forget_nodes(struct numa *numa)
{
    for (size_t i = 0; i < numa->nodes.count; i++) {
        kept_file_close(&numa->nodes.items[i].meminfo);
        kept_file_close(&numa->nodes.items[i].numastat);
    }
    numa->nodes.count = 0;
    free(numa->online);
    numa->online = NULL;
}

static int by_id(const void *a, const void *b)
{
    return number_compare(((const struct numa_node *)a)->id, ((const struct numa_node *)b)->id);
}

static bool list_nodes(struct numa *numa, const struct reader *reader, const struct sample *sample,
                       struct error *error)
{
    char path[PATH_MAX];
    DIR *folder = opendir(reader_path(reader, path, NODE_PATH));

    if (folder == NULL)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const char *name = entry->d_name;
        const int64_t id = scan_prefix(&name, "node") ? scan_number(&name) : ABSENT;

        if (id >= 0 && id <= INT32_MAX && *name == '\0')
            add_node(numa, reader, sample, (int)id);
    }
    closedir(folder);
    VECTOR_SORT(&numa->nodes, by_id);
    return numa->nodes.count > 0 || reader_reject(reader, NODE_PATH, "any node", error);
}

/* A node can come late, as when a driver brings up the memory of a GPU or an expander. */
static bool follow_nodes(struct numa *numa, struct reader *reader, const struct sample *sample,
                         struct error *error)
{
    const char *online = numa->online == NULL || numa->online_file.is_open
                             ? reader_read_piece(reader, &numa->online_file, ONLINE_PATH, error)
                             : NULL;

    if (online == NULL)
        online = "";
    if (numa->online != NULL && strcmp(online, numa->online) == 0 &&
        numa->topology_version == sample->topology.version)
        return true;
    forget_nodes(numa);
    if (!list_nodes(numa, reader, sample, error))
        return false;
    numa->online = memory_copy_text(online);
    numa->topology_version = sample->topology.version;
    return true;
}

/* Node 0 MemTotal:       134182340 kB */
static bool parse_meminfo(int64_t bytes[SIZES], const char *text)
{
    static const char *const keys[SIZES] = {
        "MemTotal:", "MemFree:", "FilePages:", "Shmem:", "SReclaimable:"};

    text += strspn(text, "\n");
    scan_keyed(text, strspn(text, "Node 0123456789"), keys, bytes, SIZES);
    for (int i = 0; i < SIZES; i++)
        bytes[i] = amount_times(bytes[i], 1024);
    return bytes[TOTAL] != ABSENT;
}

/* Adds the node's allocations in this interval to `pages`. */
static bool read_node(struct numa_node *node, struct reader *reader, int64_t pages[COUNTS],
                      struct error *error)
{
    static const char *const keys[COUNTS] = {"numa_hit ", "numa_miss "};
    const char *text = reader_read_piece(reader, &node->meminfo, node->meminfo_path, error);
    int64_t totals[COUNTS];

    if (text == NULL)
        return false;
    if (!parse_meminfo(node->bytes, text))
        return reader_reject(reader, node->meminfo_path, "MemTotal", error);
    text = reader_read_piece(reader, &node->numastat, node->numastat_path, error);
    if (text == NULL)
        return false;
    scan_keyed(text, 0, keys, totals, COUNTS);
    for (int i = 0; i < COUNTS; i++)
        pages[i] = amount_add(pages[i], counter_advance(&node->pages[i], totals[i]));
    return true;
}

static int64_t used_bytes(const int64_t bytes[SIZES])
{
    const int64_t cache = amount_less(bytes[FILE_PAGES], bytes[SHARED]);

    return amount_less(bytes[TOTAL],
                       amount_add(amount_add(bytes[FREE], cache), bytes[RECLAIMABLE]));
}

/* ZFS's cache is free for programs too, but nothing says which of several nodes it is on. */
static void discount_arc(struct numa *numa, struct reader *reader)
{
    int64_t used = 0;
    int64_t total = 0;
    int64_t smallest = INT64_MAX;

    for (size_t i = 0; i < numa->nodes.count; i++) {
        const int64_t *bytes = numa->nodes.items[i].bytes;

        used = amount_add(used, used_bytes(bytes));
        total = amount_add(total, bytes[TOTAL]);
        smallest = bytes[TOTAL] > 0 ? number_min(smallest, bytes[TOTAL]) : smallest;
    }

    const int64_t arc = zfs_arc_reclaimable(&numa->arc, reader, used, total);
    for (size_t i = 0; i < numa->nodes.count; i++) {
        int64_t *bytes = numa->nodes.items[i].bytes;

        if (bytes[TOTAL] == total)
            bytes[RECLAIMABLE] = amount_add(bytes[RECLAIMABLE], arc);
        else if (arc == ABSENT || arc > smallest / SMALL_ARC_PARTS)
            bytes[RECLAIMABLE] = ABSENT;
    }
}

static void add_to_socket(struct record *socket, const int64_t bytes[SIZES])
{
    const bool first = record_get(socket, SOCKET_MEM_TOTAL_BYTES) == ABSENT;
    const int64_t total = first ? 0 : record_get(socket, SOCKET_MEM_TOTAL_BYTES);
    const int64_t used = first ? 0 : record_get(socket, SOCKET_MEM_USED_BYTES);

    record_set(socket, SOCKET_MEM_TOTAL_BYTES, amount_add(total, bytes[TOTAL]));
    record_set(socket, SOCKET_MEM_USED_BYTES, amount_add(used, used_bytes(bytes)));
}

static void report_memory(const struct numa *numa, struct sample *sample)
{
    int64_t least = INT64_MAX;
    int64_t most = ABSENT;

    for (size_t i = 0; i < numa->nodes.count; i++) {
        const struct numa_node *node = &numa->nodes.items[i];
        const int64_t share = amount_percent(used_bytes(node->bytes), node->bytes[TOTAL]);

        if (node->socket != NOT_KNOWN)
            add_to_socket(&sample->sockets.items[node->socket], node->bytes);
        if (node->bytes[TOTAL] > 0) {
            least = number_min(least, share);
            most = number_max(most, share);
        }
    }
    record_set(&sample->node, NODE_NUMA_USED_MIN_PCT, most != ABSENT ? least : ABSENT);
    record_set(&sample->node, NODE_NUMA_USED_MAX_PCT, least != ABSENT ? most : ABSENT);
}

static bool read_numa(void *state, struct reader *reader, struct sample *sample,
                      struct error *error)
{
    struct numa *numa = state;
    int64_t pages[COUNTS] = {0};

    if (!follow_nodes(numa, reader, sample, error))
        return false;
    for (size_t i = 0; i < numa->nodes.count; i++) {
        if (!read_node(&numa->nodes.items[i], reader, pages, error))
            return false;
    }
    discount_arc(numa, reader);
    report_memory(numa, sample);
    record_set(&sample->node, NODE_NUMA_NODES, (int64_t)numa->nodes.count);
    record_set(&sample->node, NODE_NUMA_MISS_PCT,
               amount_percent(pages[MISSES], amount_add(pages[HITS], pages[MISSES])));
    return true;
}

static void show_numa(const void *state)
{
    const struct numa *numa = state;

    for (size_t i = 0; i < numa->nodes.count; i++) {
        const struct numa_node *node = &numa->nodes.items[i];

        source_show(node->package, "numa.node%d.socket", node->id);
        source_show(node->bytes[TOTAL], "numa.node%d.total_bytes", node->id);
        source_show(node->bytes[FREE], "numa.node%d.free_bytes", node->id);
        source_show(counter_total(&node->pages[HITS]), "numa.node%d.hits", node->id);
        source_show(counter_total(&node->pages[MISSES]), "numa.node%d.misses", node->id);
    }
}

static void close_numa(void *state)
{
    struct numa *numa = state;

    forget_nodes(numa);
    free(numa->nodes.items);
    kept_file_close(&numa->online_file);
    kept_file_close(&numa->arc.file);
}

const struct source source_numa = {
    .name = "numa",
    .needs = SOURCE_TOPOLOGY,
    .state_size = sizeof(struct numa),
    .read = read_numa,
    .show = show_numa,
    .close = close_numa,
};
