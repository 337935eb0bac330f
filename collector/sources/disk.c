/* Traffic of the node's whole disks: no partitions, and nothing that is built on other disks. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/devices.h"
#include "collector/sampler/source.h"

#define PATH "/proc/diskstats"
#define BLOCK_PATH "/sys/block"
#define SECTOR_BYTES 512

enum { READ_BYTES, WRITE_BYTES, READS, WRITES, BUSY_US, COUNTERS };
enum { RANK_IGNORED, RANK_COUNTED };

struct disks {
    struct kept_file file;
    struct devices devices;
};

static bool is_whole_by_name(const struct device *device)
{
    static const char *const disks[] = {"[hsv]d*[a-z]", "xvd*[a-z]", "dasd*[a-z]", "nvme*",
                                        "mmcblk*",      "pmem*",     NULL};
    static const char *const parts[] = {"*[0-9]p[0-9]*", "nvme*c*", NULL};

    return device_matches(device, disks) && !device_matches(device, parts);
}

/*
 * Device mapper, md, loop, ram, zram and the head of a multipath NVMe are all under `virtual`, and
 * so are some disks that are attached over a network. nbd is often a file on another disk.
 */
static bool is_whole(const struct device *device, const struct reader *reader)
{
    static const char *const attached[] = {"rnbd*", "etherd/*", "scini*", NULL};
    static const char *const not_disks[] = {"nbd*", "sr[0-9]*", "fd[0-9]*", NULL};
    char name[DEVICE_NAME_SIZE];
    char path[PATH_MAX];
    char target[PATH_MAX] = "";

    if (!reader_exists(reader, BLOCK_PATH))
        return is_whole_by_name(device);
    memcpy(name, device->name, sizeof name);
    for (char *slash = name; (slash = strchr(slash, '/')) != NULL;)
        *slash = '!';
    if (readlink(reader_path(reader, path, BLOCK_PATH "/%s", name), target, PATH_MAX - 1) <= 0)
        return false;
    if (strstr(target, "/virtual/") != NULL)
        return strstr(target, "/nvme-fabrics/") != NULL || device_matches(device, attached);
    return !device_matches(device, not_disks);
}

static void advance(struct device *device, const char *numbers)
{
    int64_t columns[10];

    scan_numbers(&numbers, columns, COUNT_OF(columns));
    device_advance(device, (int64_t[DEVICE_COUNTERS]){
                               [READS] = columns[0],
                               [READ_BYTES] = amount_times(columns[2], SECTOR_BYTES),
                               [WRITES] = columns[4],
                               [WRITE_BYTES] = amount_times(columns[6], SECTOR_BYTES),
                               [BUSY_US] = amount_times(columns[9], 1000),
                           });
}

/* ` 254 0 vda 31955 9595 ...`: passes the device numbers, and returns the name's length or 0. */
static size_t find_name(const char **line)
{
    int64_t major_and_minor[2];

    scan_numbers(line, major_and_minor, COUNT_OF(major_and_minor));
    *line += strspn(*line, " ");
    return major_and_minor[1] != ABSENT ? strcspn(*line, " \n") : 0;
}

static void report(const struct devices *devices, struct sample *sample)
{
    const int64_t read = devices_sum(devices, RANK_COUNTED, READ_BYTES);
    const int64_t written = devices_sum(devices, RANK_COUNTED, WRITE_BYTES);
    struct record *node = &sample->node;

    record_set(node, NODE_DISK_READ_BYTES, read);
    record_set(node, NODE_DISK_WRITE_BYTES, written);
    record_set(node, NODE_DISK_READ_BYTES_PER_S, amount_per_second(read, sample->span));
    record_set(node, NODE_DISK_WRITE_BYTES_PER_S, amount_per_second(written, sample->span));
    record_set(node, NODE_DISK_READS, devices_sum(devices, RANK_COUNTED, READS));
    record_set(node, NODE_DISK_WRITES, devices_sum(devices, RANK_COUNTED, WRITES));
    record_set(node, NODE_DISK_BUSY_PCT,
               amount_percent(devices_greatest(devices, RANK_COUNTED, BUSY_US),
                              amount_times(sample->span, 1000)));
}

static bool read_disks(void *state, struct reader *reader, struct sample *sample,
                       struct error *error)
{
    struct disks *disks = state;
    const char *text = reader_read(reader, &disks->file, PATH, error);

    if (text == NULL)
        return false;
    for (; *text != '\0'; text = scan_next_line(text)) {
        const size_t length = find_name(&text);

        if (length == 0)
            return reader_reject(reader, PATH, "a device on each line", error);

        struct device *device = devices_next(&disks->devices, text, length);
        if (device->is_new)
            device->rank = is_whole(device, reader) ? RANK_COUNTED : RANK_IGNORED;
        if (device->rank == RANK_COUNTED)
            advance(device, text + length);
    }
    devices_end_reading(&disks->devices);
    report(&disks->devices, sample);
    return true;
}

static void show_disks(const void *state)
{
    static const char *const names[COUNTERS] = {"read_bytes", "write_bytes", "reads", "writes",
                                                "busy_us"};
    const struct disks *disks = state;

    for (size_t i = 0; i < disks->devices.list.count; i++) {
        const struct device *device = &disks->devices.list.items[i];

        for (int j = 0; j < COUNTERS && device->rank == RANK_COUNTED; j++)
            source_show(counter_total(&device->counters[j]), "disk.%s.%s", device->name, names[j]);
    }
}

static void close_disks(void *state)
{
    struct disks *disks = state;

    free(disks->devices.list.items);
    kept_file_close(&disks->file);
}

const struct source source_disk = {
    .name = "disk",
    .state_size = sizeof(struct disks),
    .read = read_disks,
    .show = show_disks,
    .close = close_disks,
};
