/* Opens the files of a rotated log in order: PATH, and PATH.1, PATH.2.gz or PATH-20260131. */
#ifndef GRIDLOG_LOAD_LOG_FILES_H
#define GRIDLOG_LOAD_LOG_FILES_H

#include <stdint.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/memory.h"

/* Enough to reach past a first line's time of arrival, stream and seq. */
#define LOG_FILE_HEAD_BYTES 256

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_OTHER };

/* Held open, so that a further rotation cannot take it away. */
struct log_file {
    int fd;
    char *path;
    const char *suffix; /* in the path; empty if it is not rotated */
    enum compression compression;
    struct stat status;
};

typedef VECTOR(struct log_file) log_file_list;

/* Opens those that are not empty, in the order in which they were written: PATH is last. */
log_file_list log_files_open(const char *path);

/* Opens a gzipped file at its start. It shares the file's offset, so use one at a time. */
gzFile log_file_open_gzip(const struct log_file *file);

/* The first bytes of its lines, which outlast renaming and compression. Returns how many. */
size_t log_file_read_head(const struct log_file *file, char head[LOG_FILE_HEAD_BYTES]);

/* Closes the first `count`, and moves the others up. */
void log_files_drop(log_file_list *list, size_t count);

void log_files_close(log_file_list *list);

/* Negative, zero or positive as a was last written before, with or after b. */
int log_files_compare_age(const struct stat *a, const struct stat *b);

#endif
