/* The traffic of Omni-Path ports as opainfo prints it, for drivers that keep it out of sysfs. */
#ifndef GRIDLOG_COLLECTOR_SOURCES_OPAINFO_H
#define GRIDLOG_COLLECTOR_SOURCES_OPAINFO_H

#include <stdint.h>

#include "lib/base/memory.h"
#include "lib/record/kinds/port.h"

/* A port that is down has ABSENT figures. Bytes come in whole millions. */
struct opainfo_port {
    char name[PORT_NAME_MAX + 1];
    int64_t rx_bytes;
    int64_t tx_bytes;
    int64_t rx_packets;
    int64_t tx_packets;
};

/* Zero it to begin; free the items to end. */
struct opainfo {
    VECTOR(struct opainfo_port) ports;
};

/* Runs it once, and waits for it. */
MUST_CHECK bool opainfo_run(struct opainfo *opainfo, struct error *error);

/* NULL if it printed no such port. */
const struct opainfo_port *opainfo_find(const struct opainfo *opainfo, const char *name);

#endif
