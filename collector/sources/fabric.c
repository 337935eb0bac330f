/* InfiniBand, Omni-Path and RoCE ports. Reading a counter asks the adapter's firmware. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/devices.h"
#include "collector/sampler/folder.h"
#include "collector/sampler/source.h"
#include "collector/sources/opainfo.h"
#include "lib/base/log.h"

#define CLASS_PATH "/sys/class/infiniband"
#define STATE_ACTIVE 4

/* The data counters are in words, whatever the link's width; those of Omni-Path in flits. */
#define WORD_BYTES 4
#define FLIT_BYTES 8

/* A bonded or misreported link can carry more than its rate, but not this many times more. */
#define IMPLAUSIBLE 8

enum { RX_BYTES, TX_BYTES, RX_PACKETS, TX_PACKETS, ERRORS, DISCARDS, COUNTERS };
enum { RANK_UNCOUNTED, RANK_COUNTED }; /* the first: it has not been seen active with counters */

static const int fields[COUNTERS] = {PORT_RX_BYTES,   PORT_TX_BYTES, PORT_RX_PACKETS,
                                     PORT_TX_PACKETS, PORT_ERRORS,   PORT_DISCARDS};

/* Each stops at its greatest value until someone resets it. */
static const struct {
    const char *file;
    int64_t stops_at;
} error_counters[] = {
    {"symbol_error", UINT16_MAX},
    {"port_rcv_errors", UINT16_MAX},
    {"port_rcv_remote_physical_errors", UINT16_MAX},
    {"link_error_recovery", UINT8_MAX},
    {"link_downed", UINT8_MAX},
    {"local_link_integrity_errors", 15},
    {"excessive_buffer_overrun_errors", 15},
};

struct fabric {
    struct devices ports; /* a port's `extra` is whether it was active */
    struct opainfo opainfo;
    bool opainfo_has_run; /* in this reading */
    struct error lack;    /* why an active port had no counters */
    struct log_pause stuck;
    bool logged_lack;
};

struct port {
    struct fabric *fabric;
    const struct reader *reader;
    char name[PORT_NAME_MAX + 1];
    char path[2 * NAME_MAX + 64];
    bool is_omni_path;
};

static const char *find_missing(const struct reader *reader)
{
    return folder_has_subfolder(reader, CLASS_PATH, "") ? NULL : "adapter in " CLASS_PATH;
}

/* ABSENT also for `N/A (no PMA)`. errno is 0 unless the file cannot be read. */
static int64_t read_number(const struct port *port, const char *folder, const char *file,
                           const char *suffix)
{
    errno = 0;
    return reader_peek_number(port->reader, "%s/%s/%s%s", port->path, folder, file, suffix);
}

static int64_t read_counter(const struct port *port, const char *file, int64_t stops_at)
{
    const int64_t total = read_number(port, "counters", file, "");

    if (total != stops_at)
        return total;
    log_say_rarely(&port->fabric->stuck,
                   "%s of port %s has stopped at its greatest value, which leaves a gap; "
                   "reset it, as with perfquery -R",
                   file, port->name);
    errno = 0;
    return ABSENT;
}

static int64_t read_traffic(const struct port *port, const char *file)
{
    const int64_t wide = read_number(port, "counters_ext", file, "_64");

    return wide != ABSENT ? wide : read_counter(port, file, UINT32_MAX);
}

/* Drivers differ in which of them they have. */
static int64_t read_errors(const struct port *port)
{
    int64_t sum = 0;
    bool any = false;

    for (size_t i = 0; i < COUNT_OF(error_counters); i++) {
        const int64_t total =
            read_counter(port, error_counters[i].file, error_counters[i].stops_at);

        if (total == ABSENT && errno == ENOENT)
            continue;
        any = true;
        sum = amount_add(sum, total);
    }
    return any ? sum : ABSENT;
}

/* `2.5 Gb/sec (1X SDR)` */
static int64_t read_link_bytes_per_s(const struct port *port)
{
    char text[64];
    int64_t megabits;

    reader_peek(port->reader, text, sizeof text, "%s/rate", port->path);
    text[strcspn(text, " ")] = '\0';
    return number_parse(text, 3, &megabits) && megabits > 0 ? amount_times(megabits, 1000000 / 8)
                                                            : ABSENT;
}

/* Whether the driver counts, even if only up to where the counter has stopped. */
static bool has_counters(const struct port *port)
{
    if (read_number(port, "counters_ext", "port_xmit_data", "_64") != ABSENT ||
        read_number(port, "counters", "port_xmit_data", "") != ABSENT)
        return true;
    return error_set(&port->fabric->lack, "%s%s/counters/port_xmit_data: %s", port->reader->root,
                     port->path, errno != 0 ? strerror(errno) : "it holds no count");
}

static void read_sysfs(const struct port *port, int64_t *totals)
{
    const int64_t unit = port->is_omni_path ? FLIT_BYTES : WORD_BYTES;

    totals[RX_BYTES] = amount_times(read_traffic(port, "port_rcv_data"), unit);
    totals[TX_BYTES] = amount_times(read_traffic(port, "port_xmit_data"), unit);
    totals[RX_PACKETS] = read_traffic(port, "port_rcv_packets");
    totals[TX_PACKETS] = read_traffic(port, "port_xmit_packets");
    totals[ERRORS] = read_errors(port);
    totals[DISCARDS] = read_counter(port, "port_xmit_discards", UINT16_MAX);
}

static bool read_opainfo(const struct port *port, int64_t *totals, struct error *error)
{
    struct fabric *fabric = port->fabric;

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

static void put_line(const struct port *port, struct device *device, struct sample *sample)
{
    const int64_t link = read_link_bytes_per_s(port);
    const int64_t most = amount_times(link, IMPLAUSIBLE * (sample->span / SECOND_MS + 1));
    struct record line;

    record_init(&line, &kind_port);
    record_set_text(&line, PORT_PORT, port->name);
    record_set(&line, PORT_ACTIVE, device->extra);
    record_set(&line, PORT_LINK_BYTES_PER_S, link);
    for (int i = 0; i < COUNTERS; i++) {
        if (most > 0 && device->rises[i] > most)
            device->rises[i] = ABSENT;
        record_set(&line, fields[i], device->rises[i]);
    }
    sample_put(sample, &line);
}

static bool read_port(const struct port *port, struct sample *sample, struct error *error)
{
    struct device *device = devices_next(&port->fabric->ports, port->name, strlen(port->name));
    const int64_t state = read_number(port, ".", "state", "");
    const bool was_active = device->extra;
    int64_t totals[DEVICE_COUNTERS];

    device->extra = state == STATE_ACTIVE || state == ABSENT;
    if (!device->extra && !was_active) {
        memset(device->rises, 0, sizeof device->rises);
        return true;
    }
    for (int i = 0; i < DEVICE_COUNTERS; i++)
        totals[i] = ABSENT;
    if (has_counters(port))
        read_sysfs(port, totals);
    else if (!port->is_omni_path && device->rank == RANK_UNCOUNTED)
        return true;
    else if (port->is_omni_path && !read_opainfo(port, totals, error))
        return false;
    device->rank = RANK_COUNTED;
    device_advance(device, totals);
    put_line(port, device, sample);
    return true;
}

/* Omni-Path calls its link layer InfiniBand, and udev may have renamed the adapter. */
static bool is_omni_path(const struct reader *reader, const char *adapter)
{
    return strncmp(adapter, "hfi", 3) == 0 ||
           reader_exists(reader, CLASS_PATH "/%s/device/driver/module/drivers/pci:hfi1", adapter);
}

static bool read_adapter(struct fabric *fabric, const struct reader *reader, const char *adapter,
                         struct sample *sample, struct error *error)
{
    struct port port = {fabric, reader, .is_omni_path = is_omni_path(reader, adapter)};
    struct folder ports;
    bool is_read = true;

    snprintf(port.path, sizeof port.path, CLASS_PATH "/%s/ports", adapter);
    if (!folder_open_rooted(&ports, reader, port.path))
        return folder_has_gone(errno) ||
               error_set(error, "cannot list %s%s: %s", reader->root, port.path, strerror(errno));
    for (const char *number; is_read && (number = folder_next(&ports)) != NULL;) {
        snprintf(port.name, sizeof port.name, "%.64s:%.7s", adapter, number);
        snprintf(port.path, sizeof port.path, CLASS_PATH "/%s/ports/%s", adapter, number);
        is_read = read_port(&port, sample, error);
    }
    folder_close(&ports);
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
    struct folder adapters;
    bool is_read = true;

    fabric->opainfo_has_run = false;
    *fabric->lack.message = '\0';
    if (!folder_open_rooted(&adapters, reader, CLASS_PATH))
        return error_set(error, "cannot list %s" CLASS_PATH ": %s", reader->root, strerror(errno));
    for (const char *name; is_read && (name = folder_next(&adapters)) != NULL;)
        is_read = read_adapter(fabric, reader, name, sample, error);
    folder_close(&adapters);
    if (!is_read)
        return false;
    devices_end_reading(ports);
    if (!counts_any(ports))
        return *fabric->lack.message != '\0'
                   ? error_set(error, "no active port has counters: %s", fabric->lack.message)
                   : error_set(error, "no port is active");
    if (*fabric->lack.message != '\0' && !fabric->opainfo_has_run && !fabric->logged_lack)
        log_say("leaving out a fabric port: %s", fabric->lack.message);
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
        for (int j = 0; j < COUNTERS; j++)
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
