/*
 * Recognises an adapter in switchdev mode. Its uplink interface counts everything on the wire, RDMA
 * included, and a representor counts again what one of its virtual functions sends and receives.
 */
#ifndef GRIDLOG_COLLECTOR_SOURCES_SWITCHDEV_H
#define GRIDLOG_COLLECTOR_SOURCES_SWITCHDEV_H

#include "collector/sampler/reader.h"

bool switchdev_is_representor(const struct reader *reader, const char *interface);

/* Whether the PCI device at this path in sysfs has a representor. */
bool switchdev_is_on(const struct reader *reader, const char *device);

#endif
