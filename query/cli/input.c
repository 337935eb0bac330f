#include "query/cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/base/memory.h"

struct input {
    const char *name;
    gzFile file;
    int64_t size;
    int read_errno;
    bool is_skipping; /* the rest of a long line */
    size_t start;
    size_t end;
    char bytes[128 * 1024];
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
    return input;
}

static bool fill(struct input *input)
{
    memmove(input->bytes, input->bytes + input->start, input->end - input->start);
    input->end -= input->start;
    input->start = 0;

    const int got = gzread(input->file, input->bytes + input->end,
                           (unsigned)(sizeof input->bytes - input->end));
    if (got < 0)
        input->read_errno = errno;
    input->end += got > 0 ? (size_t)got : 0;
    return got > 0;
}

/* A power cut can leave more zeros in a file than a line may hold, and a sound line behind them. */
static void skip_zeros(struct input *input, size_t most)
{
    const char *line = input->bytes + input->start;
    const char *newline = memchr(line, '\n', input->end - input->start);
    const size_t length = newline != NULL ? (size_t)(newline - line) : input->end - input->start;
    const char *zero = length > most || input->is_skipping ? memrchr(line, '\0', length) : NULL;

    if (zero != NULL && zero > line && zero[-1] == '\0') {
        input->start += (size_t)(zero + 1 - line);
        input->is_skipping = false;
    }
}

const char *input_next(struct input *input, size_t most, size_t *length)
{
    for (bool has_more = true;;) {
        skip_zeros(input, most);

        const char *line = input->bytes + input->start;
        const char *newline = memchr(line, '\n', input->end - input->start);
        const size_t found = newline != NULL ? (size_t)(newline - line) : input->end - input->start;
        const bool was_skipping = input->is_skipping;

        if (newline == NULL && found <= most && has_more) {
            has_more = fill(input);
            continue;
        }
        if (newline == NULL && found == 0)
            return NULL;
        input->start += found + (newline != NULL);
        input->is_skipping = newline == NULL;
        if (!was_skipping) {
            *length = found <= most ? found : most + 1;
            return line;
        }
    }
}

const char *input_next_bytes(struct input *input, size_t *length)
{
    if (!fill(input))
        return NULL;
    *length = input->start = input->end;
    return input->bytes;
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
