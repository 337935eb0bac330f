/* ZFS's cache, the ARC, which the kernel counts as used memory although it gives way to programs.
 */
#ifndef GRIDLOG_COLLECTOR_SOURCES_ZFS_ARC_H
#define GRIDLOG_COLLECTOR_SOURCES_ZFS_ARC_H

#include "collector/sampler/reader.h"

/* Zero it to begin; close the file to end. */
struct zfs_arc {
    struct kept_file file;
    int64_t least_used; /* since the file was last found missing */
};

/* The part of the `used` bytes that the ARC would give back; 0 without ZFS. */
int64_t zfs_arc_reclaimable(struct zfs_arc *arc, struct reader *reader, int64_t used,
                            int64_t total);

#endif
