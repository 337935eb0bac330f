/*
 * Reads and writes the files in the spool's folder.
 * A position counts the bytes ever spooled, before compression. Each segment file is named after
 * the position of its first byte, and is gzipped once closed. Nothing here is thread-safe.
 */
#ifndef GRIDLOG_SHIP_SPOOL_DIR_H
#define GRIDLOG_SHIP_SPOOL_DIR_H

#include "lib/base/memory.h"
#include "rsyslog-module/ship/segment.h"

struct extent {
    int64_t start;
    int64_t end;
    int64_t disk_bytes;
};

typedef VECTOR(struct extent) extent_list;

/*
 * Reads lines in order, from any position that began an entry. Set that, and zero the rest.
 * End with spool_dir_release, unless the last spool_dir_next was false.
 */
struct cursor {
    int64_t position;
    int64_t damaged_bytes; /* skipped so far */
    gzFile compressed;     /* open while the cursor is within such a segment */
    int64_t compressed_start;
    struct raw_line unread;
    char bytes[2 * SEGMENT_LONGEST_ENTRY];
};

/* Free it. */
char *spool_dir_path(const char *folder, int64_t start);

/* Appends the segments, oldest first. A folder that is missing has none. */
MUST_CHECK bool spool_dir_list(const char *folder, extent_list *segments, struct error *error);

/* The segment's next line at or after the cursor, valid until the next call. */
bool spool_dir_next(const char *folder, struct extent segment, struct cursor *cursor,
                    struct raw_line *line);

void spool_dir_release(struct cursor *cursor);

/* What a file of this length takes on a disk, or in RAM. */
int64_t spool_dir_disk_bytes(int64_t length);

/* Returns the segment's new disk_bytes. One that cannot be compressed stays as it is. */
int64_t spool_dir_compress(const char *folder, struct extent segment);

void spool_dir_delete(const char *folder, struct extent segment);

/* Whether the segment's header and last newline are there, so that entries can be added. */
bool spool_dir_is_whole(const char *folder, struct extent segment);

/* All zeros if there is none. */
struct bookmark spool_dir_read_bookmark(const char *folder);

/* A failure only causes repeats. */
void spool_dir_write_bookmark(const char *folder, const struct bookmark *bookmark);

/* After an overrun, the raw files keep their full size until the spool reaches this position. */
int64_t spool_dir_read_overrun(const char *folder);
void spool_dir_write_overrun(const char *folder, int64_t position);

#endif
