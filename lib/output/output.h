/* Non-blocking writes of lines to syslog's socket, a file or standard output. */
#ifndef GRIDLOG_OUTPUT_OUTPUT_H
#define GRIDLOG_OUTPUT_OUTPUT_H

#include <sys/types.h>
#include <sys/un.h>

#include "lib/base/error.h"

enum output_type {
    OUTPUT_SYSLOG,
    OUTPUT_STREAM_SOCKET,
    OUTPUT_FILE, /* or pipe, or terminal */
};

struct output {
    enum output_type type;
    int fd; /* the same from open to close, across reconnects */
    struct sockaddr_un address;
    dev_t device;
    ino_t inode;
    bool ends_mid_line; /* a file, as it was when opened */
};

/* Whether the name has one of the forms of an output. It opens nothing. */
MUST_CHECK bool output_check_name(const char *name, struct error *error);

/* A syslog output begins unconnected. */
MUST_CHECK bool output_open(struct output *output, const char *name, struct error *error);

bool output_is_same(const struct output *a, const struct output *b);

/* For syslog. On failure errno says why. */
MUST_CHECK bool output_connect(const struct output *output);

/*
 * Writes some of the lines, and returns how many bytes, or -1 with errno set. A full disk, a
 * terminal or a stream socket can take part of a line; syslog and pipes never do.
 */
ssize_t output_write(const struct output *output, const char *lines, size_t length);

void output_close(const struct output *output);

#endif
