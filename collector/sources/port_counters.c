#include "collector/sources/port_counters.h"

#include <errno.h>
#include <string.h>

#include "collector/sampler/counter.h"
#include "lib/base/memory.h"

#define STATE_ACTIVE 4
#define MEGABIT_BYTES (1000000 / 8)

/* The data counters are in words, whatever the link's width; those of Omni-Path in flits. */
#define WORD_BYTES 4
#define FLIT_BYTES 8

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

/* Drivers without the standard counters have their own, in bytes. A total is one file or two. */
static const struct own_counters {
    const char *folder;
    const char *files[PORT_COUNTERS][2];
} own_counters[] = {
    /* Broadcom's bnxt_re, and EFA, which has no errors or discards of these names */
    {"hw_counters",
     {{"rx_bytes"},
      {"tx_bytes"},
      {"rx_pkts"},
      {"tx_pkts"},
      {"rx_roce_errors", "tx_roce_errors"},
      {"tx_roce_discards"}}},
    /* EFA, where the driver counts for the whole adapter */
    {"../../hw_counters", {{"rx_bytes"}, {"tx_bytes"}, {"rx_pkts"}, {"tx_pkts"}}},
    /* Intel's irdma and i40iw */
    {"hw_counters",
     {{"ip4InOctets", "ip6InOctets"},
      {"ip4OutOctets", "ip6OutOctets"},
      {"ip4InPkts", "ip6InPkts"},
      {"ip4OutPkts", "ip6OutPkts"}}},
    /* AMD's ionic */
    {"hw_counters",
     {{"rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"},
      {"tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"},
      {"rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"},
      {"tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"}}},
    /* Alibaba's erdma */
    {"hw_counters",
     {{"hw_rx_bytes_cnt"}, {"hw_tx_bytes_cnt"}, {"hw_rx_packets_cnt"}, {"hw_tx_packets_cnt"}}},
    /* Slingshot's cxi, whose files hold COUNT@TIME */
    {"telemetry",
     {{"hni_sts_rx_ok_octets"}, {"hni_sts_tx_ok_octets"}, [ERRORS] = {"hni_pcs_uncorrected_cw"}}},
};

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
    log_say_rarely(port->stuck,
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

static void read_standard(const struct port *port, int64_t *totals)
{
    const int64_t unit = port->type == PORT_IS_OMNI_PATH ? FLIT_BYTES : WORD_BYTES;

    totals[RX_BYTES] = amount_times(read_traffic(port, "port_rcv_data"), unit);
    totals[TX_BYTES] = amount_times(read_traffic(port, "port_xmit_data"), unit);
    totals[RX_PACKETS] = read_traffic(port, "port_rcv_packets");
    totals[TX_PACKETS] = read_traffic(port, "port_xmit_packets");
    totals[ERRORS] = read_errors(port);
    totals[DISCARDS] = read_counter(port, "port_xmit_discards", UINT16_MAX);
}

static bool read_own(const struct port *port, const struct own_counters *own, int64_t *totals)
{
    if (read_number(port, own->folder, own->files[TX_BYTES][0], "") == ABSENT)
        return false;
    for (int i = 0; i < PORT_COUNTERS; i++) {
        const char *const *files = own->files[i];

        if (files[0] != NULL)
            totals[i] =
                amount_add(read_number(port, own->folder, files[0], ""),
                           files[1] != NULL ? read_number(port, own->folder, files[1], "") : 0);
    }
    return true;
}

/* A driver that has both kinds counts the same traffic in each, so only one is read. */
bool port_read_totals(const struct port *port, int64_t totals[PORT_COUNTERS], struct error *error)
{
    if (read_number(port, "counters_ext", "port_xmit_data", "_64") != ABSENT ||
        read_number(port, "counters", "port_xmit_data", "") != ABSENT) {
        read_standard(port, totals);
        return true;
    }

    const int cause = errno;
    for (size_t i = 0; i < COUNT_OF(own_counters); i++) {
        if (read_own(port, &own_counters[i], totals))
            return true;
    }
    if (cause == ENOENT)
        return error_set(error, "%s%s has no counters of bytes", port->reader->root, port->path);
    return error_set(error, "%s%s/counters/port_xmit_data: %s", port->reader->root, port->path,
                     cause != 0 ? strerror(cause) : "it holds no count");
}

int64_t port_link_bytes_per_s(const struct port *port)
{
    int64_t megabits = ABSENT;

    if (port->type == PORT_IS_SLINGSHOT) {
        megabits = read_number(port, "properties", "speed", "");
    } else {
        char text[64]; /* `2.5 Gb/sec (1X SDR)` */

        reader_peek(port->reader, text, sizeof text, "%s/rate", port->path);
        text[strcspn(text, " ")] = '\0';
        if (!number_parse(text, 3, &megabits))
            return ABSENT;
    }
    return megabits > 0 ? amount_times(megabits, MEGABIT_BYTES) : ABSENT;
}

int64_t port_is_active(const struct port *port)
{
    /* Where cxi gives no speed, as for its second generation, another driver manages the link. */
    if (port->type == PORT_IS_SLINGSHOT)
        return port_link_bytes_per_s(port) != ABSENT ? read_number(port, "properties", "link", "")
                                                     : ABSENT;

    const int64_t state = read_number(port, ".", "state", "");
    return state != ABSENT ? state == STATE_ACTIVE : ABSENT;
}
