/* The counters of disks, interfaces, ports and mounts, kept from one reading to the next. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_DEVICES_H
#define GRIDLOG_COLLECTOR_SAMPLER_DEVICES_H

#include "collector/sampler/counter.h"
#include "lib/base/memory.h"

#define DEVICE_NAME_SIZE 128
#define DEVICE_COUNTERS 9
#define DEVICE_BYTE_COUNTERS 2 /* the first ones */

struct device {
    char name[DEVICE_NAME_SIZE];
    bool is_new;   /* it was not in the reading before */
    int rank;      /* set by the source, from 0 up, for choosing which devices count */
    int64_t extra; /* for whatever else the source must remember */
    struct counter counters[DEVICE_COUNTERS];
    int64_t rises[DEVICE_COUNTERS];
};

/* Zero it to begin; free the list's items to end. */
struct devices {
    VECTOR(struct device) list;
    size_t seen;
    int lost_rank; /* the highest among those that the last reading no longer saw, or -1 */
};

/* Finds or adds the reading's next device, good until the next call. A long name is cut. */
struct device *devices_next(struct devices *devices, const char *name, size_t length);

/* Ends a reading, and forgets the devices that it did not see. */
void devices_end_reading(struct devices *devices);

/* If a count of bytes falls, all have restarted, though a small one may be past its old total. */
void device_advance(struct device *device, const int64_t totals[DEVICE_COUNTERS]);

/*
 * The rise of one counter over the devices of this rank. ABSENT if there are none, or if one came,
 * went or restarted: the sum of the rest would be too small.
 */
int64_t devices_sum(const struct devices *devices, int rank, int counter);
int64_t devices_greatest(const struct devices *devices, int rank, int counter);

/* Whether the name matches one of the shell patterns, which end in NULL. */
bool device_matches(const struct device *device, const char *const *patterns);

#endif
