#include "collector/gpu/amd_metrics.h"

#include "collector/sampler/counter.h"
#include "lib/base/memory.h"

#define XGMI_COUNTERS 16 /* eight links, read and then written */
#define DIES_OF_PARTITION 8

/* Byte offsets in the structs gpu_metrics_v1_N of the driver's kgd_pp_interface.h; 0 for none. */
static const struct layout {
    size_t revision, size;
    size_t energy;
    size_t throttle_bits;
    size_t cycles;
    size_t xgmi;
    size_t partitions, partition_size;
} layouts[] = {
    {3, 120, .energy = 24, .throttle_bits = 112},
    {4, 288, .energy = 24, .xgmi = 104},
    {5, 360, .energy = 88, .xgmi = 176},
    {6, 1664, .energy = 16, .cycles = 32, .xgmi = 128, .partitions = 312, .partition_size = 168},
    {7, 2208, .energy = 24, .cycles = 40, .xgmi = 136, .partitions = 344, .partition_size = 232},
    {8, 3872, .energy = 24, .cycles = 40, .xgmi = 136, .partitions = 344, .partition_size = 440},
};

/* Of indep_throttle_status: the limits on power and current, the temperatures, and PROCHOT. */
static const int64_t throttle_masks[GPU_THROTTLES] = {0xffffff, INT64_C(0x3fff) << 32,
                                                      INT64_C(0x3) << 46};

/* Little-endian. The driver sets all bits of what it does not fill in. */
static int64_t number_at(const unsigned char *bytes, size_t offset, size_t size)
{
    uint64_t number = 0;
    bool is_filled = false;

    for (size_t i = size; i-- > 0 && offset > 0;) {
        number = number << 8 | bytes[offset + i];
        is_filled |= bytes[offset + i] != UINT8_MAX;
    }
    return is_filled && number <= INT64_MAX ? (int64_t)number : ABSENT;
}

/* Of the numbers that are filled in; `filled` gets their count. */
static int64_t sum_at(const unsigned char *bytes, size_t offset, size_t size, size_t count,
                      int64_t *filled)
{
    int64_t sum = 0;

    *filled = 0;
    for (size_t i = 0; i < count && offset > 0; i++) {
        const int64_t number = number_at(bytes, offset + i * size, size);

        sum = amount_add(sum, number_max(number, 0));
        *filled += number != ABSENT;
    }
    return *filled > 0 ? sum : ABSENT;
}

/* The header has the size in two bytes, the format and the revision. */
static struct layout find_layout(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (size >= layouts[i].size && (size_t)(bytes[0] | bytes[1] << 8) == layouts[i].size &&
            bytes[2] == 1 && bytes[3] == layouts[i].revision)
            return layouts[i];
    }
    return (struct layout){0};
}

struct amd_metrics amd_metrics_parse(const unsigned char *bytes, size_t size)
{
    const struct layout layout = find_layout(bytes, size);
    const int64_t energy = number_at(bytes, layout.energy, 8); /* in 1/65536 J */
    const int64_t bits = number_at(bytes, layout.throttle_bits, 8);
    struct amd_metrics metrics = {
        .millijoules = energy > 0 ? number_divide((wide_int)energy * 1000, 65536) : ABSENT};
    int64_t *const cycles[] = {&metrics.cycles,         &metrics.brake_cycles,
                               &metrics.power_cycles,   &metrics.heat_cycles[0],
                               &metrics.heat_cycles[1], &metrics.heat_cycles[2]};
    int64_t filled;

    metrics.xgmi_bytes = amount_times(sum_at(bytes, layout.xgmi, 8, XGMI_COUNTERS, &filled), 1024);
    for (int i = 0; i < GPU_THROTTLES; i++)
        metrics.is_throttled[i] = bits != ABSENT ? (bits & throttle_masks[i]) != 0 : ABSENT;
    for (size_t i = 0; i < COUNT_OF(cycles); i++)
        *cycles[i] = layout.cycles > 0 ? number_at(bytes, layout.cycles + 4 * i, 4) : ABSENT;
    for (size_t i = 0; i < AMD_MOST_PARTITIONS; i++) {
        const int64_t sum = sum_at(bytes, layout.partitions + i * layout.partition_size, 4,
                                   DIES_OF_PARTITION, &filled);

        metrics.busy_pct[i] = number_divide(sum, filled);
    }
    return metrics;
}
