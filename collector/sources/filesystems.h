/* What the sources for Lustre, NFS and GPFS share: from mounts' totals to lines and node sums. */
#ifndef GRIDLOG_COLLECTOR_SOURCES_FILESYSTEMS_H
#define GRIDLOG_COLLECTOR_SOURCES_FILESYSTEMS_H

#include "collector/sampler/devices.h"
#include "collector/sampler/source.h"

enum {
    FS_READ_BYTES,
    FS_WRITE_BYTES,
    FS_READS,
    FS_WRITES,
    FS_OPENS,
    FS_META_OPS,
    FS_TIMEOUTS,
    FS_SERVER_READ_BYTES,
    FS_SERVER_WRITE_BYTES,
    FS_COUNTERS
};

#define MOUNTSTATS_PATH "/proc/self/mountstats"
#define FILESYSTEMS_SUMMED_COUNT 3
extern const int filesystems_summed[FILESYSTEMS_SUMMED_COUNT];

/* One set of the client's counters. Those of the same name are added up. */
struct mount {
    char id[DEVICE_NAME_SIZE]; /* a second one with the same id is the same, and is left out */
    char name[DEVICE_NAME_SIZE];
    int64_t age_ms; /* or ABSENT */
    int64_t totals[DEVICE_COUNTERS];
};

/* Zero it to begin. */
struct filesystems {
    VECTOR(struct mount) mounts; /* in step with the devices */
    struct devices devices;
};

/* Whether the table of mounts holds this short text. Reading it contacts no server. */
bool filesystems_table_has(const struct reader *reader, const char *text);

/* Begins a mount of which nothing is known. The texts need no terminator, and are cut to fit. */
void mount_init(struct mount *mount, const char *id, size_t id_length, const char *name,
                size_t name_length);

/* A reading is any number of these, and then the report. */
void filesystems_add(struct filesystems *filesystems, const struct mount *mount,
                     const struct sample *sample);
void filesystems_report(struct filesystems *filesystems, const char *type, struct sample *sample);

void filesystems_show(const struct filesystems *filesystems, const char *type);

void filesystems_release(struct filesystems *filesystems);

#endif
