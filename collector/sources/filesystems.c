#include "collector/sources/filesystems.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/record/kinds/filesystem.h"

_Static_assert(FS_COUNTERS <= DEVICE_COUNTERS && DEVICE_NAME_SIZE <= FILESYSTEM_NAME_MAX + 1,
               "a mount must fit a device, and its name a line");

/* An automounter takes idle mounts away all the time, and that loses nothing. */
enum { RANK_IDLE, RANK_BUSY };

const int filesystems_summed[FILESYSTEMS_SUMMED_COUNT] = {NODE_FS_READ_BYTES, NODE_FS_WRITE_BYTES,
                                                          NODE_FS_OPS};

static const int fields[FS_COUNTERS] = {
    FILESYSTEM_READ_BYTES,
    FILESYSTEM_WRITE_BYTES,
    FILESYSTEM_READS,
    FILESYSTEM_WRITES,
    FILESYSTEM_OPENS,
    FILESYSTEM_META_OPS,
    FILESYSTEM_TIMEOUTS,
    FILESYSTEM_SERVER_READ_BYTES,
    FILESYSTEM_SERVER_WRITE_BYTES,
};

bool filesystems_table_has(const struct reader *reader, const char *text)
{
    char window[PATH_MAX];
    const size_t length = strlen(text);
    const int fd = open(reader_path(reader, window, MOUNTSTATS_PATH), O_RDONLY | O_CLOEXEC);
    bool found = false;
    size_t kept = 0;

    if (fd < 0)
        return false;
    for (ssize_t got; !found && (got = read(fd, window + kept, sizeof window - kept)) > 0;) {
        const size_t used = kept + (size_t)got;

        found = memmem(window, used, text, length) != NULL;
        kept = used < length ? used : length;
        memmove(window, window + used - kept, kept);
    }
    close(fd);
    return found;
}

void mount_init(struct mount *mount, const char *id, size_t id_length, const char *name,
                size_t name_length)
{
    snprintf(mount->id, sizeof mount->id, "%.*s", (int)id_length, id);
    snprintf(mount->name, sizeof mount->name, "%.*s", (int)name_length, name);
    mount->age_ms = ABSENT;
    for (int i = 0; i < DEVICE_COUNTERS; i++)
        mount->totals[i] = ABSENT;
}

void filesystems_add(struct filesystems *filesystems, const struct mount *mount,
                     const struct sample *sample)
{
    filesystems->mounts.count = filesystems->devices.seen;
    for (size_t i = 0; i < filesystems->mounts.count; i++) {
        if (strcmp(filesystems->mounts.items[i].id, mount->id) == 0)
            return;
    }
    VECTOR_PUSH(&filesystems->mounts, *mount);

    struct device *device = devices_next(&filesystems->devices, mount->id, strlen(mount->id));
    if (mount->age_ms < device->extra)
        memset(device->counters, 0, sizeof device->counters);
    /* All that a mount younger than the interval has counted belongs to the interval. */
    if (device->is_new && mount->age_ms != ABSENT && mount->age_ms <= sample->span)
        device_advance(device, (int64_t[DEVICE_COUNTERS]){0});
    device->extra = mount->age_ms;
    device_advance(device, mount->totals);
    device->rank = device->rises[FS_READ_BYTES] > 0 || device->rises[FS_WRITE_BYTES] > 0
                       ? RANK_BUSY
                       : RANK_IDLE;
}

/* Sums the totals or rises of the mounts named as this one is. False unless it is their first. */
static bool sum_by_name(const struct filesystems *filesystems, size_t index, bool of_totals,
                        int64_t sums[FS_COUNTERS])
{
    const struct mount *mounts = filesystems->mounts.items;

    memset(sums, 0, FS_COUNTERS * sizeof *sums);
    for (size_t i = 0; i < filesystems->mounts.count; i++) {
        if (strcmp(mounts[i].name, mounts[index].name) != 0)
            continue;
        if (i < index)
            return false;

        const int64_t *part =
            of_totals ? mounts[i].totals : filesystems->devices.list.items[i].rises;
        for (int j = 0; j < FS_COUNTERS; j++)
            sums[j] = amount_add(sums[j], part[j]);
    }
    return true;
}

static void add_to_node(struct sample *sample, int64_t read, int64_t written, int64_t operations)
{
    sample_add(sample, NODE_FS_READ_BYTES, read);
    sample_add(sample, NODE_FS_WRITE_BYTES, written);
    sample_add(sample, NODE_FS_OPS, operations);
}

static void put_line(struct sample *sample, const char *type, const char *name,
                     const int64_t rises[FS_COUNTERS])
{
    const int64_t operations =
        amount_add(amount_add(rises[FS_READS], rises[FS_WRITES]), rises[FS_META_OPS]);
    bool is_worth_a_line = operations == ABSENT;
    struct record line;

    add_to_node(sample, rises[FS_READ_BYTES], rises[FS_WRITE_BYTES], operations);
    record_init(&line, &kind_filesystem);
    record_set_text(&line, FILESYSTEM_TYPE, type);
    record_set_text(&line, FILESYSTEM_NAME, name);
    for (int i = 0; i < FS_COUNTERS; i++) {
        record_set(&line, fields[i], rises[i]);
        is_worth_a_line |= rises[i] > 0 || (i < DEVICE_BYTE_COUNTERS && rises[i] == ABSENT);
    }
    if (is_worth_a_line && *name != '\0')
        sample_put(sample, &line);
}

void filesystems_report(struct filesystems *filesystems, const char *type, struct sample *sample)
{
    filesystems->mounts.count = filesystems->devices.seen;
    devices_end_reading(&filesystems->devices);
    if (filesystems->devices.lost_rank == RANK_BUSY)
        add_to_node(sample, ABSENT, ABSENT, ABSENT);
    for (size_t i = 0; i < filesystems->mounts.count; i++) {
        int64_t rises[FS_COUNTERS];

        if (sum_by_name(filesystems, i, false, rises))
            put_line(sample, type, filesystems->mounts.items[i].name, rises);
    }
}

void filesystems_show(const struct filesystems *filesystems, const char *type)
{
    for (size_t i = 0; i < filesystems->mounts.count; i++) {
        int64_t totals[FS_COUNTERS];

        if (!sum_by_name(filesystems, i, true, totals))
            continue;
        for (int j = 0; j < FS_COUNTERS; j++)
            source_show(totals[j], "%s.%s.%s", type, filesystems->mounts.items[i].name,
                        kind_filesystem.fields[fields[j]].name);
    }
}

void filesystems_release(struct filesystems *filesystems)
{
    free(filesystems->mounts.items);
    free(filesystems->devices.list.items);
}
