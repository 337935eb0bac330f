/* Folders and small files of /proc, /sys and the cgroup tree, read without allocating. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_FOLDER_H
#define GRIDLOG_COLLECTOR_SAMPLER_FOLDER_H

#include <stdint.h>

#include "collector/sampler/reader.h"

struct folder {
    int fd;
    bool failed;     /* the listing is not whole; errno says why */
    bool with_links; /* links are listed too, as in /sys/class */
    uint64_t inode;  /* of the subfolder that was named last */
    size_t batch;    /* bytes of entries to ask for at once */
    size_t next;
    size_t end;
    _Alignas(8) char entries[4096];
};

/* The path is relative to the open folder `parent`. On failure errno says why. */
MUST_CHECK bool folder_open(struct folder *folder, int parent, const char *path);

/* The same under the reader's root, for a folder whose subfolders may be links. */
MUST_CHECK bool folder_open_rooted(struct folder *folder, const struct reader *reader,
                                   const char *path);

/* Whether such a folder has a subfolder whose name has this prefix. */
bool folder_has_subfolder(const struct reader *reader, const char *path, const char *prefix);

/* The name of the next subfolder, good until the next call. NULL after the last. */
const char *folder_next(struct folder *folder);

/* Goes on from this thread of a /proc/PID/task, and asks the kernel for about `count` of them. */
void folder_seek_thread(struct folder *folder, int64_t index, size_t count);

void folder_close(struct folder *folder);

/* Visits a folder and all below it. False if a visit was, or if any may have been left out. */
bool folder_walk(int parent, const char *path, bool (*visit)(int fd, void *context), void *context);

/* What one read gives. False, with errno set and "" as the text, on failure. */
bool folder_read(int parent, const char *path, char *text, size_t size);

/* When the folder was made, in Unix ms; later if the kernel has since forgotten. Or ABSENT. */
int64_t folder_made_at(int parent, const char *path);

/* Whether an errno only means that a cgroup or process is no longer there. */
bool folder_has_gone(int cause);

#endif
