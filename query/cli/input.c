#include "query/cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/line_reader.h"

struct input {
    const char *name;
    gzFile file;
    int64_t size;
    int read_errno;
    struct line_reader *lines;
};

struct input *input_open(const char *path, struct error *error)
{
    const bool is_standard = strcmp(path, "-") == 0;
    const int fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0) {
        error_set(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    if (S_ISDIR(status.st_mode)) {
        close(fd);
        error_set(error, "%s is a folder; name the files in it", path);
        return NULL;
    }

    struct input *input = memory_zeroed(1, sizeof *input);
    input->name = is_standard ? "standard input" : path;
    input->file = memory_check(gzdopen(fd, "rb"));
    input->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    input->lines = line_reader_open(0, LINES_RESTART_IF_OVERLONG);
    return input;
}

static size_t fill(struct input *input)
{
    if (line_reader_fill_gzip(input->lines, input->file) < 0)
        input->read_errno = errno;
    return input->lines->chunk_length;
}

const char *input_next(struct input *input, size_t limit, size_t *length)
{
    struct raw_line line;

    input->lines->max_length = limit + 1;
    while (!line_reader_next(input->lines, &line)) {
        if (fill(input) > 0)
            continue;
        if (!line_reader_rest(input->lines, &line))
            return NULL;
        break;
    }
    *length = line.length;
    return line.bytes;
}

const char *input_next_bytes(struct input *input, size_t *length)
{
    *length = fill(input);
    return *length > 0 ? input->lines->chunk : NULL;
}

const char *input_name(const struct input *input)
{
    return input->name;
}

int64_t input_size(const struct input *input)
{
    return input->size;
}

int64_t input_position(const struct input *input)
{
    return gzoffset(input->file);
}

bool input_close(struct input *input, struct error *error)
{
    int code;

    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        error_set(error, "cannot read %s: %s", input->name, strerror(input->read_errno));
    else if (code != Z_OK)
        error_set(error, "%s is a gzip file that is %s", input->name,
                  code == Z_BUF_ERROR ? "cut short" : "damaged");
    gzclose(input->file);
    line_reader_close(input->lines);
    free(input);
    return code == Z_OK;
}

bool input_is_same_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;

    return strcmp(one, other) == 0 || (stat(one, &a) == 0 && stat(other, &b) == 0 &&
                                       a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}
