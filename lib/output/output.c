#include "lib/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/output/producer.h"
#include "lib/record/line.h"

/* local0.info. It has no timestamp: the receiver adds its own, and the line carries `at`. */
#define SYSLOG_HEADER "<134>gridlog: "

#define DATAGRAMS_AT_ONCE 16

#define OPEN_FLAGS (O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static bool open_syslog(struct output *output, const char *path, struct error *error)
{
    if (strlen(path) >= sizeof output->address.sun_path)
        return error_set(error, "the socket path %s is longer than %zu bytes; choose a shorter one",
                         path, sizeof output->address.sun_path - 1);
    output->type = OUTPUT_SYSLOG;
    output->address.sun_family = AF_UNIX;
    memcpy(output->address.sun_path, path, strlen(path) + 1);
    output->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (output->fd < 0)
        return error_set(error, "cannot make a socket for %s: %s", path, strerror(errno));

    /* rsyslog asks for senders' uids only after it has bound, and refuses a line without one. */
    setsockopt(output->fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    return true;
}

/*
 * O_NONBLOCK on standard output would reach every process that shares it, so a pipe or terminal is
 * opened anew. One that belongs to another user cannot be, and relies on the poll before a write.
 */
static int open_stdout(void)
{
    struct stat status;
    int fd = -1;

    if (fstat(STDOUT_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
        fd = open("/proc/self/fd/1", OPEN_FLAGS);
    return fd >= 0 ? fd : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static bool adopt(struct output *output, int fd, const char *name, struct error *error)
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(error, "cannot write to %s: %s", name, strerror(errno));
    output->type = S_ISSOCK(status.st_mode) ? OUTPUT_STREAM_SOCKET : OUTPUT_FILE;
    output->fd = fd;
    output->device = status.st_dev;
    output->inode = status.st_ino;
    return true;
}

static bool open_file(struct output *output, const char *path, struct error *error)
{
    struct stat status;
    char last;

    if (!adopt(output, open(path, OPEN_FLAGS | O_APPEND | O_CREAT, 0640), path, error))
        return false;
    if (fstat(output->fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;

    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        output->ends_mid_line = pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n';
        close(fd);
    }
    return true;
}

/* What follows the prefix; NULL if the prefix is not there or nothing follows. */
static const char *after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 && text[length] != '\0' ? text + length : NULL;
}

static const char *syslog_socket(const char *name)
{
    return strcmp(name, "syslog") == 0 ? PRODUCER_DEFAULT_SOCKET : after(name, "syslog:");
}

bool output_check_name(const char *name, struct error *error)
{
    return syslog_socket(name) != NULL || after(name, "file:") != NULL ||
           strcmp(name, "stdout") == 0 ||
           error_set(error, "'%s' is not an output; use syslog, syslog:SOCKET, stdout or file:PATH",
                     name);
}

bool output_open(struct output *output, const char *name, struct error *error)
{
    const char *socket_path = syslog_socket(name);
    const char *path = after(name, "file:");

    *output = (struct output){.fd = -1};
    if (!output_check_name(name, error))
        return false;
    if (socket_path != NULL)
        return open_syslog(output, socket_path, error);
    if (path != NULL)
        return open_file(output, path, error);
    return adopt(output, open_stdout(), "standard output", error);
}

bool output_is_same(const struct output *a, const struct output *b)
{
    return a->type == b->type && a->device == b->device && a->inode == b->inode &&
           strcmp(a->address.sun_path, b->address.sun_path) == 0;
}

bool output_connect(const struct output *output)
{
    const struct sockaddr *address = (const struct sockaddr *)&output->address;

    return connect(output->fd, address, sizeof output->address) == 0;
}

static ssize_t write_datagrams(int fd, const char *lines, size_t length)
{
    struct iovec parts[DATAGRAMS_AT_ONCE][2];
    struct mmsghdr messages[DATAGRAMS_AT_ONCE];
    const char *const end = lines + length;
    unsigned count = 0;

    for (const char *line = lines; line < end && count < DATAGRAMS_AT_ONCE; count++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));

        parts[count][0] = (struct iovec){SYSLOG_HEADER, strlen(SYSLOG_HEADER)};
        parts[count][1] = (struct iovec){(char *)line, (size_t)(newline - line)};
        messages[count] = (struct mmsghdr){.msg_hdr = {.msg_iov = parts[count], .msg_iovlen = 2}};
        line = newline + 1;
    }

    const int sent = sendmmsg(fd, messages, count, MSG_NOSIGNAL);
    if (sent <= 0)
        return -1;

    const struct iovec last = parts[sent - 1][1];
    return (const char *)last.iov_base + last.iov_len + 1 - lines;
}

ssize_t output_write(const struct output *output, const char *lines, size_t length)
{
    if (output->type == OUTPUT_SYSLOG)
        return write_datagrams(output->fd, lines, length);
    /* A pipe takes this much whole or not at all, so only a longer line is written in parts. */
    if (length > PIPE_BUF) {
        const char *newline = memrchr(lines, '\n', PIPE_BUF);

        length = newline != NULL ? (size_t)(newline + 1 - lines) : PIPE_BUF;
    }
    if (output->type == OUTPUT_STREAM_SOCKET)
        return send(output->fd, lines, length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, 0) <= 0) {
        errno = EAGAIN;
        return -1;
    }
    return write(output->fd, lines, length);
}

void output_close(const struct output *output)
{
    close(output->fd);
}
