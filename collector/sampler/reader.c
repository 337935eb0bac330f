#include "collector/sampler/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/sampler/folder.h"
#include "collector/sampler/scan.h"
#include "lib/base/memory.h"

#define FIRST_SIZE 16384
#define LIMIT_MIB 16

PRINTF_LIKE(3, 0)
static void join(const struct reader *reader, char path[PATH_MAX], const char *format,
                 va_list arguments)
{
    const int used = snprintf(path, PATH_MAX, "%s", reader->root);

    if (used >= PATH_MAX ||
        vsnprintf(path + used, (size_t)(PATH_MAX - used), format, arguments) >= PATH_MAX - used)
        *path = '\0';
}

const char *reader_path(const struct reader *reader, char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    join(reader, path, format, arguments);
    va_end(arguments);
    return path;
}

static bool grow(struct reader *reader)
{
    if (reader->size >= (size_t)LIMIT_MIB << 20)
        return false;
    reader->size = reader->size > 0 ? 2 * reader->size : FIRST_SIZE;
    reader->buffer = memory_check(realloc(reader->buffer, reader->size));
    return true;
}

bool reader_open(const struct reader *reader, struct kept_file *file, const char *path, int flags)
{
    char full[PATH_MAX];

    if (!file->is_open) {
        file->fd = open(reader_path(reader, full, "%s", path), O_RDONLY | O_CLOEXEC | flags);
        file->is_open = file->fd >= 0;
    }
    return file->is_open;
}

static const char *read_text(struct reader *reader, struct kept_file *file, const char *path,
                             bool is_one_piece, struct error *error)
{
    ssize_t got = reader_open(reader, file, path, 0) ? 1 : -1;
    size_t used = 0;

    while (got > 0) {
        if (used + 1 >= reader->size && !grow(reader)) {
            error_set(error, "%s%s is past the limit of %d MiB", reader->root, path, LIMIT_MIB);
            return NULL;
        }
        got = pread(file->fd, reader->buffer + used, reader->size - used - 1, (off_t)used);
        used += got > 0 ? (size_t)got : 0;
        if (is_one_piece && used + 1 < reader->size)
            break;
    }
    if (got < 0) {
        error_set(error, "cannot read %s%s: %s", reader->root, path, strerror(errno));
        return NULL;
    }
    reader->buffer[used] = '\0';
    return reader->buffer;
}

const char *reader_read(struct reader *reader, struct kept_file *file, const char *path,
                        struct error *error)
{
    return read_text(reader, file, path, false, error);
}

const char *reader_read_piece(struct reader *reader, struct kept_file *file, const char *path,
                              struct error *error)
{
    return read_text(reader, file, path, true, error);
}

bool reader_peek(const struct reader *reader, char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    join(reader, path, format, arguments);
    va_end(arguments);
    return folder_read(AT_FDCWD, path, text, size);
}

int64_t reader_peek_number(const struct reader *reader, const char *format, ...)
{
    char path[PATH_MAX];
    char text[32];
    va_list arguments;

    va_start(arguments, format);
    join(reader, path, format, arguments);
    va_end(arguments);
    folder_read(AT_FDCWD, path, text, sizeof text);
    return scan_number(&(const char *){text});
}

bool reader_exists(const struct reader *reader, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    join(reader, path, format, arguments);
    va_end(arguments);
    return access(path, F_OK) == 0;
}

bool reader_reject(const struct reader *reader, const char *path, const char *lacking,
                   struct error *error)
{
    return error_set(error, "%s%s does not hold %s", reader->root, path, lacking);
}

void reader_release(struct reader *reader)
{
    free(reader->buffer);
}

void kept_file_close(struct kept_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}
