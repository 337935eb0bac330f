/* Looking for hardware and mounts under the reader's root, without allocating. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_LISTING_H
#define GRIDLOG_COLLECTOR_SAMPLER_LISTING_H

#include "collector/sampler/folder.h"

#define MOUNTSTATS_PATH "/proc/self/mountstats"

/* Opens a folder whose subfolders may be links. On failure errno says why. */
MUST_CHECK bool listing_open(struct folder *folder, const struct reader *reader, const char *path);

/* Whether the folder has a subfolder whose name begins so. */
bool listing_has(const struct reader *reader, const char *path, const char *prefix);

/* Whether the table of mounts holds this short text. Reading it asks nothing of any server. */
bool listing_mounts_mention(const struct reader *reader, const char *text);

#endif
