/* Traffic of the node's network interfaces, with each packet counted once. */
#include <ctype.h>
#include <glob.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/devices.h"
#include "collector/sampler/source.h"
#include "collector/sources/switchdev.h"

#define PATH "/proc/net/dev"
#define CLASS_PATH "/sys/class/net"

enum { RX_BYTES, TX_BYTES, RX_PACKETS, TX_PACKETS, ERRORS, DROPS, COUNTERS };

static const int fields[COUNTERS] = {
    NODE_NET_RX_BYTES,   NODE_NET_TX_BYTES, NODE_NET_RX_PACKETS,
    NODE_NET_TX_PACKETS, NODE_NET_ERRORS,   NODE_NET_DROPS,
};

/* Only the highest rank present counts, since traffic of the lower ones passes through it. */
enum {
    RANK_NEVER,    /* loopback, and what another interface counts too: bond, bridge, VLAN */
    RANK_VIRTUAL,  /* a tunnel, or the host's end of a veth */
    RANK_UPLINK,   /* a container's way out */
    RANK_HARDWARE, /* virtio included */
};

/* A device's `extra`. */
enum {
    CARRIES_ETHERNET,
    CARRIES_FABRIC,
    CARRIES_MIXED, /* a representor: its adapter's uplink counts RDMA and Ethernet as one */
};

struct network {
    struct kept_file file;
    struct devices devices;
    int counted_rank;
};

static int rank_by_name(const struct device *device)
{
    static const char *const stacked[] = {"*[.:]*", "bond*", "team*", "br*", NULL};
    static const char *const hardware[] = {"eth*", "e[mn]*", "ib*", "hsn*", "w[lw]*", NULL};

    if (device_matches(device, stacked))
        return RANK_NEVER;
    return device_matches(device, hardware) ? RANK_HARDWARE : RANK_VIRTUAL;
}

static bool has_lower(const struct reader *reader, const char *name)
{
    char pattern[PATH_MAX];
    glob_t found;
    const bool any = glob(reader_path(reader, pattern, CLASS_PATH "/%s/lower_*", name), GLOB_NOSORT,
                          NULL, &found) == 0;

    globfree(&found);
    return any;
}

static bool is_behind_uplink(const struct reader *reader, const char *name)
{
    char parent[PATH_MAX];

    snprintf(parent, sizeof parent, CLASS_PATH "/%s/device/physfn", name);
    return switchdev_is_representor(reader, name) || switchdev_is_on(reader, parent);
}

static int rank_of(const struct device *device, const struct reader *reader)
{
    const char *name = device->name;

    if (strcmp(name, "lo") == 0)
        return RANK_NEVER;
    if (!reader_exists(reader, CLASS_PATH "/%s", name))
        return rank_by_name(device);
    if (is_behind_uplink(reader, name))
        return RANK_NEVER;
    /* On Hyper-V and with virtio failover, a card's master is a card that counts for both. */
    if (reader_exists(reader, CLASS_PATH "/%s/device", name))
        return reader_exists(reader, CLASS_PATH "/%s/master/device", name) ? RANK_NEVER
                                                                           : RANK_HARDWARE;
    if (has_lower(reader, name))
        return RANK_NEVER;

    const int64_t link = reader_peek_number(reader, CLASS_PATH "/%s/iflink", name);
    return link > 0 && link != reader_peek_number(reader, CLASS_PATH "/%s/ifindex", name) &&
                   strncmp(name, "veth", 4) != 0
               ? RANK_UPLINK
               : RANK_VIRTUAL;
}

/* `  eth0:68210035552 520993275 ...`, in which the name may hold a colon too. */
static void parse_line(struct devices *devices, const char *line, const char *end)
{
    const char *name = line + strspn(line, " ");
    const char *cursor = memrchr(name, ':', (size_t)(end - name));
    int64_t received[8];
    int64_t sent[4];

    if (cursor == NULL || !isdigit((unsigned char)cursor[1 + strspn(cursor + 1, " ")]))
        return;

    struct device *device = devices_next(devices, name, (size_t)(cursor++ - name));
    scan_numbers(&cursor, received, COUNT_OF(received));
    scan_numbers(&cursor, sent, COUNT_OF(sent));
    device_advance(device, (int64_t[DEVICE_COUNTERS]){
                               [RX_BYTES] = received[0],
                               [TX_BYTES] = sent[0],
                               [RX_PACKETS] = received[1],
                               [TX_PACKETS] = sent[1],
                               [ERRORS] = amount_add(received[2], sent[2]),
                               [DROPS] = amount_add(received[3], sent[3]),
                           });
}

/* A Slingshot port is an Ethernet interface too, and its counters include what that carries. */
static bool is_on_fabric(const struct device *device, const struct reader *reader)
{
    const int64_t type = reader_peek_number(reader, CLASS_PATH "/%s/type", device->name);

    if (reader_exists(reader, CLASS_PATH "/%s/device/cxi", device->name))
        return true;
    return type != ABSENT ? type == ARPHRD_INFINIBAND : strncmp(device->name, "ib", 2) == 0;
}

static int find_carried(const struct device *device, const struct reader *reader)
{
    if (switchdev_is_representor(reader, device->name) &&
        reader_exists(reader, CLASS_PATH "/%s/device/infiniband", device->name))
        return CARRIES_MIXED;
    return is_on_fabric(device, reader) ? CARRIES_FABRIC : CARRIES_ETHERNET;
}

static int64_t ethernet_bytes(const struct network *network, const struct record *node)
{
    int64_t bytes =
        amount_add(record_get(node, NODE_NET_RX_BYTES), record_get(node, NODE_NET_TX_BYTES));

    for (size_t i = 0; i < network->devices.list.count; i++) {
        const struct device *device = &network->devices.list.items[i];

        if (device->extra == CARRIES_MIXED)
            return ABSENT;
        if (device->rank == network->counted_rank && device->extra == CARRIES_FABRIC)
            bytes =
                amount_less(bytes, amount_add(device->rises[RX_BYTES], device->rises[TX_BYTES]));
    }
    return bytes;
}

static void rank_devices(struct network *network, const struct reader *reader)
{
    network->counted_rank = RANK_VIRTUAL;
    for (size_t i = 0; i < network->devices.list.count; i++) {
        struct device *device = &network->devices.list.items[i];

        if (device->is_new) {
            device->rank = rank_of(device, reader);
            device->extra = find_carried(device, reader);
        }
        if (device->rank > network->counted_rank)
            network->counted_rank = device->rank;
    }
}

static bool read_network(void *state, struct reader *reader, struct sample *sample,
                         struct error *error)
{
    struct network *network = state;
    struct record *node = &sample->node;
    const char *text = reader_read(reader, &network->file, PATH, error);

    if (text == NULL)
        return false;
    for (const char *end; *text != '\0'; text = end) {
        end = scan_next_line(text);
        parse_line(&network->devices, text, end);
    }
    devices_end_reading(&network->devices);
    if (network->devices.list.count == 0)
        return reader_reject(reader, PATH, "any interface", error);
    rank_devices(network, reader);
    for (int i = 0; i < COUNTERS; i++)
        record_set(node, fields[i], devices_sum(&network->devices, network->counted_rank, i));
    record_set(node, NODE_ETH_BYTES, ethernet_bytes(network, node));
    record_set(node, NODE_NET_RX_BYTES_PER_S,
               amount_per_second(record_get(node, NODE_NET_RX_BYTES), sample->span));
    record_set(node, NODE_NET_TX_BYTES_PER_S,
               amount_per_second(record_get(node, NODE_NET_TX_BYTES), sample->span));
    return true;
}

static void show_network(const void *state)
{
    static const char *const names[COUNTERS] = {"rx_bytes",   "tx_bytes", "rx_packets",
                                                "tx_packets", "errors",   "drops"};
    const struct network *network = state;

    for (size_t i = 0; i < network->devices.list.count; i++) {
        const struct device *device = &network->devices.list.items[i];

        source_show(device->rank == network->counted_rank, "network.%s.counted", device->name);
        for (int j = 0; j < COUNTERS; j++)
            source_show(counter_total(&device->counters[j]), "network.%s.%s", device->name,
                        names[j]);
    }
}

static void close_network(void *state)
{
    struct network *network = state;

    free(network->devices.list.items);
    kept_file_close(&network->file);
}

const struct source source_network = {
    .name = "network",
    .state_size = sizeof(struct network),
    .read = read_network,
    .show = show_network,
    .close = close_network,
};
