#include "collector/sampler/devices.h"

#include <fnmatch.h>
#include <string.h>

/* The list is kept in the order of the last reading, so the first guess is nearly always right. */
struct device *devices_next(struct devices *devices, const char *name, size_t length)
{
    char wanted[DEVICE_NAME_SIZE] = "";
    size_t found = devices->seen;

    memcpy(wanted, name, length < sizeof wanted ? length : sizeof wanted - 1);
    while (found < devices->list.count && strcmp(devices->list.items[found].name, wanted) != 0)
        found++;

    const bool is_new = found == devices->list.count;
    if (is_new) {
        VECTOR_PUSH(&devices->list, (struct device){0});
        memcpy(devices->list.items[found].name, wanted, sizeof wanted);
    }
    struct device *device = &devices->list.items[devices->seen];
    if (found != devices->seen) {
        const struct device displaced = *device;

        *device = devices->list.items[found];
        devices->list.items[found] = displaced;
    }
    devices->seen++;
    device->is_new = is_new;
    return device;
}

void devices_end_reading(struct devices *devices)
{
    devices->lost_rank = -1;
    for (size_t i = devices->seen; i < devices->list.count; i++)
        devices->lost_rank = (int)number_max(devices->lost_rank, devices->list.items[i].rank);
    devices->list.count = devices->seen;
    devices->seen = 0;
}

void device_advance(struct device *device, const int64_t totals[DEVICE_COUNTERS])
{
    bool restarted = false;

    for (int i = 0; i < DEVICE_BYTE_COUNTERS; i++)
        restarted |= totals[i] != ABSENT && totals[i] < counter_total(&device->counters[i]);
    for (int i = 0; i < DEVICE_COUNTERS; i++) {
        const int64_t rise = counter_advance(&device->counters[i], totals[i]);

        device->rises[i] = restarted ? ABSENT : rise;
    }
}

static int64_t fold(const struct devices *devices, int rank, int counter,
                    int64_t (*combine)(int64_t, int64_t))
{
    int64_t result = devices->lost_rank >= rank ? ABSENT : 0;
    bool any = false;

    for (size_t i = 0; i < devices->list.count && result != ABSENT; i++) {
        const struct device *device = &devices->list.items[i];

        if (device->rank != rank)
            continue;
        any = true;
        result =
            device->rises[counter] != ABSENT ? combine(result, device->rises[counter]) : ABSENT;
    }
    return any ? result : ABSENT;
}

int64_t devices_sum(const struct devices *devices, int rank, int counter)
{
    return fold(devices, rank, counter, amount_add);
}

int64_t devices_greatest(const struct devices *devices, int rank, int counter)
{
    return fold(devices, rank, counter, number_max);
}

bool device_matches(const struct device *device, const char *const *patterns)
{
    while (*patterns != NULL && fnmatch(*patterns, device->name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}
