/* The state and counters of one fabric port, wherever its driver keeps them in sysfs. */
#ifndef GRIDLOG_COLLECTOR_SOURCES_PORT_COUNTERS_H
#define GRIDLOG_COLLECTOR_SOURCES_PORT_COUNTERS_H

#include "collector/sampler/reader.h"
#include "lib/base/log.h"
#include "lib/record/kinds/port.h"

enum { RX_BYTES, TX_BYTES, RX_PACKETS, TX_PACKETS, ERRORS, DISCARDS, PORT_COUNTERS };

enum port_type { PORT_IS_VERBS, PORT_IS_OMNI_PATH, PORT_IS_SLINGSHOT };

struct port {
    const struct reader *reader;
    struct log_pause *stuck; /* for saying that a counter has stopped */
    enum port_type type;
    char name[PORT_NAME_MAX + 1];
    char path[2 * NAME_MAX + 64];
};

/* 1, 0, or ABSENT if the driver does not say. */
int64_t port_is_active(const struct port *port);

int64_t port_link_bytes_per_s(const struct port *port);

/* Sets the totals that the driver has. False if it counts no traffic. */
MUST_CHECK bool port_read_totals(const struct port *port, int64_t totals[PORT_COUNTERS],
                                 struct error *error);

#endif
