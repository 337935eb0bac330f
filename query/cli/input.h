/* Opens and reads a file named on the command line: plain or gzipped, or `-` for standard input. */
#ifndef GRIDLOG_QUERY_CLI_INPUT_H
#define GRIDLOG_QUERY_CLI_INPUT_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

struct input;

/* The path must outlive the input. */
struct input *input_open(const char *path, struct error *error);

/*
 * The next line without its newline, which lasts until the next call, or NULL at the end. Of a
 * line longer than `limit` bytes, it gives limit + 1 and skips the rest.
 */
const char *input_next(struct input *input, size_t limit, size_t *length);

/* Instead of lines: the next bytes, which last until the next call, or NULL at the end. */
const char *input_next_bytes(struct input *input, size_t *length);

/* The path, or "standard input". */
const char *input_name(const struct input *input);

/* The file's size, or 0 if that is not known, and how much of it has been read. */
int64_t input_size(const struct input *input);
int64_t input_position(const struct input *input);

/* False if the file could not be read to its end. */
MUST_CHECK bool input_close(struct input *input, struct error *error);

/* Whether two names are the same, or name one file. */
bool input_is_same_file(const char *one, const char *other);

#endif
