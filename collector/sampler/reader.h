/* Reading /proc and /sys under a root prefix. Paths are given as on a live machine. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_READER_H
#define GRIDLOG_COLLECTOR_SAMPLER_READER_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

/* Zero it and set `root`, which is borrowed and may be "". All files share its one buffer. */
struct reader {
    const char *root;
    char *buffer;
    size_t size;
};

/* A file that stays open from its first reading. Zero it to begin. */
struct kept_file {
    int fd;
    bool is_open;
};

/* Opens it for reading with these further flags, unless it is open. On failure errno says why. */
bool reader_open(const struct reader *reader, struct kept_file *file, const char *path, int flags);

/* The whole text, good until the reader's next reading. NULL on failure. */
MUST_CHECK const char *reader_read(struct reader *reader, struct kept_file *file, const char *path,
                                   struct error *error);

/*
 * The same with one call less, for a file that the kernel writes in one piece. Of a table that it
 * hands out a page at a time, such as /proc/diskstats, this gives only the first rows.
 */
MUST_CHECK const char *reader_read_piece(struct reader *reader, struct kept_file *file,
                                         const char *path, struct error *error);

/* The start of a file that is read seldom, cut to fit. False, and "", if it cannot be read. */
bool reader_peek(const struct reader *reader, char *text, size_t size, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* The number that such a file begins with, or ABSENT. */
int64_t reader_peek_number(const struct reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);

bool reader_exists(const struct reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);

/* The path with the root before it, for other calls. It is "" if too long. Returns `path`. */
const char *reader_path(const struct reader *reader, char path[PATH_MAX], const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets the error to say what the file lacks. Returns false. */
bool reader_reject(const struct reader *reader, const char *path, const char *lacking,
                   struct error *error);

void reader_release(struct reader *reader);

void kept_file_close(struct kept_file *file);

#endif
