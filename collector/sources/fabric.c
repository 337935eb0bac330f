/* InfiniBand, Omni-Path, RoCE, EFA and Slingshot ports. Reading may ask the adapter's firmware. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/devices.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/source.h"
#include "collector/sources/opainfo.h"
#include "collector/sources/port_counters.h"
#include "collector/sources/switchdev.h"

#define VERBS_PATH "/sys/class/infiniband"
#define SLINGSHOT_PATH "/sys/class/cxi"

/* A bonded or misreported link can carry more than its rate, but not this many times more. */
#define IMPLAUSIBLE 8

enum { RANK_UNCOUNTED, RANK_COUNTED }; /* the first: it has not been seen active */

static const int fields[PORT_COUNTERS] = {PORT_RX_BYTES,   PORT_TX_BYTES, PORT_RX_PACKETS,
                                          PORT_TX_PACKETS, PORT_ERRORS,   PORT_DISCARDS};

struct fabric {
    struct devices ports; /* a port's `extra` is whether it was active */
    struct opainfo opainfo;
    bool opainfo_has_run; /* in this reading */
    struct error lack;    /* why an active port had no counters */
    struct log_pause stuck;
    bool logged_lack;
};

static const char *find_missing(const struct reader *reader)
{
    return folder_has_subfolder(reader, VERBS_PATH, "") ||
                   folder_has_subfolder(reader, SLINGSHOT_PATH, "")
               ? NULL
               : "adapter in " VERBS_PATH " or " SLINGSHOT_PATH;
}

static bool read_opainfo(struct fabric *fabric, const struct port *port, int64_t *totals,
                         struct error *error)
{
    if (!fabric->opainfo_has_run && !opainfo_run(&fabric->opainfo, error))
        return error_wrap(error, "sysfs has no counters for %s", port->name);
    fabric->opainfo_has_run = true;

    const struct opainfo_port *found = opainfo_find(&fabric->opainfo, port->name);
    if (found != NULL) {
        totals[RX_BYTES] = found->rx_bytes;
        totals[TX_BYTES] = found->tx_bytes;
        totals[RX_PACKETS] = found->rx_packets;
        totals[TX_PACKETS] = found->tx_packets;
    }
    return true;
}

static void put_line(const struct port *port, struct device *device, int64_t is_active,
                     struct sample *sample)
{
    const int64_t link = port_link_bytes_per_s(port);
    const int64_t most = amount_times(link, IMPLAUSIBLE * (sample->span / SECOND_MS + 1));
    struct record line;

    record_init(&line, &kind_port);
    record_set_text(&line, PORT_PORT, port->name);
    record_set(&line, PORT_ACTIVE, is_active);
    record_set(&line, PORT_LINK_BYTES_PER_S, link);
    for (int i = 0; i < PORT_COUNTERS; i++) {
        if (most > 0 && device->rises[i] > most)
            device->rises[i] = ABSENT;
        record_set(&line, fields[i], device->rises[i]);
    }
    sample_put(sample, &line);
}

/* An active port without counters still counts, as a gap: the sum of the others is too small. */
static bool read_port(struct fabric *fabric, const struct port *port, struct sample *sample,
                      struct error *error)
{
    struct device *device = devices_next(&fabric->ports, port->name, strlen(port->name));
    const int64_t is_active = port_is_active(port);
    const bool was_active = device->extra;
    int64_t totals[DEVICE_COUNTERS];
    struct error lack;

    device->extra = is_active != 0;
    if (!device->extra && !was_active) {
        memset(device->rises, 0, sizeof device->rises);
        return true;
    }
    for (int i = 0; i < DEVICE_COUNTERS; i++)
        totals[i] = ABSENT;
    if (!port_read_totals(port, totals, &lack)) {
        if (port->type != PORT_IS_OMNI_PATH)
            fabric->lack = lack;
        else if (!read_opainfo(fabric, port, totals, error))
            return false;
    }
    device->rank = RANK_COUNTED;
    device_advance(device, totals);
    put_line(port, device, is_active, sample);
    return true;
}

/* Omni-Path calls its link layer InfiniBand, and udev may have renamed the adapter. */
static bool is_omni_path(const struct reader *reader, const char *adapter)
{
    return strncmp(adapter, "hfi", 3) == 0 ||
           reader_exists(reader, VERBS_PATH "/%s/device/driver/module/drivers/pci:hfi1", adapter);
}

/* In switchdev mode mlx5 has a port for each representor, and all show the first one's counters. */
static bool repeats_first_port(const struct reader *reader, const char *adapter)
{
    char device[PATH_MAX];

    snprintf(device, sizeof device, VERBS_PATH "/%s/device", adapter);
    return reader_exists(reader, VERBS_PATH "/%s/ports/2", adapter) &&
           switchdev_is_on(reader, device);
}

static bool read_verbs(struct fabric *fabric, struct port *port, const char *adapter,
                       struct sample *sample, struct error *error)
{
    const struct reader *reader = port->reader;
    struct folder ports;
    bool is_read = true;

    /* Software RDMA, rxe or siw, goes through its parent interface, and is counted there. */
    if (reader_exists(reader, VERBS_PATH "/%s/parent", adapter))
        return true;
    port->type = is_omni_path(reader, adapter) ? PORT_IS_OMNI_PATH : PORT_IS_VERBS;
    snprintf(port->path, sizeof port->path, VERBS_PATH "/%s/ports", adapter);
    if (!folder_open_rooted(&ports, reader, port->path))
        return folder_has_gone(errno) ||
               error_set(error, "cannot list %s%s: %s", reader->root, port->path, strerror(errno));

    const bool has_one_port = repeats_first_port(reader, adapter);
    for (const char *number; is_read && (number = folder_next(&ports)) != NULL;) {
        if (has_one_port && strcmp(number, "1") != 0)
            continue;
        snprintf(port->name, sizeof port->name, "%.64s:%.7s", adapter, number);
        snprintf(port->path, sizeof port->path, VERBS_PATH "/%s/ports/%s", adapter, number);
        is_read = read_port(fabric, port, sample, error);
    }
    folder_close(&ports);
    return is_read;
}

/* An adapter has one port, which counts for its virtual functions too. */
static bool read_slingshot(struct fabric *fabric, struct port *port, const char *adapter,
                           struct sample *sample, struct error *error)
{
    port->type = PORT_IS_SLINGSHOT;
    snprintf(port->name, sizeof port->name, "%.64s:1", adapter);
    snprintf(port->path, sizeof port->path, SLINGSHOT_PATH "/%s/device", adapter);
    return reader_exists(port->reader, "%s/physfn", port->path) ||
           read_port(fabric, port, sample, error);
}

typedef bool adapter_reader(struct fabric *fabric, struct port *port, const char *adapter,
                            struct sample *sample, struct error *error);

static bool read_class(struct fabric *fabric, const struct reader *reader, const char *path,
                       adapter_reader *read_adapter, struct sample *sample, struct error *error)
{
    struct port port = {.reader = reader, .stuck = &fabric->stuck};
    struct folder adapters;
    bool is_read = true;

    if (!folder_open_rooted(&adapters, reader, path))
        return errno == ENOENT ||
               error_set(error, "cannot list %s%s: %s", reader->root, path, strerror(errno));
    for (const char *name; is_read && (name = folder_next(&adapters)) != NULL;)
        is_read = read_adapter(fabric, &port, name, sample, error);
    folder_close(&adapters);
    return is_read;
}

static bool counts_any(const struct devices *ports)
{
    for (size_t i = 0; i < ports->list.count; i++) {
        if (ports->list.items[i].rank == RANK_COUNTED)
            return true;
    }
    return false;
}

static bool read_fabric(void *state, struct reader *reader, struct sample *sample,
                        struct error *error)
{
    struct fabric *fabric = state;
    struct devices *ports = &fabric->ports;

    fabric->opainfo_has_run = false;
    *fabric->lack.message = '\0';
    if (!read_class(fabric, reader, VERBS_PATH, read_verbs, sample, error) ||
        !read_class(fabric, reader, SLINGSHOT_PATH, read_slingshot, sample, error))
        return false;
    devices_end_reading(ports);
    if (!counts_any(ports))
        return error_set(error, "no port is active");
    if (*fabric->lack.message != '\0' && !fabric->logged_lack)
        log_say("the node's fabric traffic is a gap: %s", fabric->lack.message);
    fabric->logged_lack = *fabric->lack.message != '\0';
    record_set(&sample->node, NODE_FABRIC_RX_BYTES, devices_sum(ports, RANK_COUNTED, RX_BYTES));
    record_set(&sample->node, NODE_FABRIC_TX_BYTES, devices_sum(ports, RANK_COUNTED, TX_BYTES));
    record_set(&sample->node, NODE_FABRIC_ERRORS, devices_sum(ports, RANK_COUNTED, ERRORS));
    return true;
}

static void show_fabric(const void *state)
{
    const struct fabric *fabric = state;

    for (size_t i = 0; i < fabric->ports.list.count; i++) {
        const struct device *port = &fabric->ports.list.items[i];

        source_show(port->extra, "fabric.%s.active", port->name);
        for (int j = 0; j < PORT_COUNTERS; j++)
            source_show(counter_total(&port->counters[j]), "fabric.%s.%s", port->name,
                        kind_port.fields[fields[j]].name);
    }
}

static void close_fabric(void *state)
{
    struct fabric *fabric = state;

    free(fabric->ports.list.items);
    free(fabric->opainfo.ports.items);
}

const struct source source_fabric = {
    .name = "fabric",
    .place = SOURCE_IN_CHILD,
    .state_size = sizeof(struct fabric),
    .read = read_fabric,
    .show = show_fabric,
    .close = close_fabric,
    .find_missing = find_missing,
};
