#include "query/cli/watch/tail.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/base/signals.h"

#define FIRST_BYTES (64 << 10)
#define MOST_BYTES (512 << 20)
#define NO_FRAME "what comes from that port is not gridlog's live stream of version 1"

bool tail_open(struct tail *tail, int port, struct error *error)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    *tail = (struct tail){.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (tail->socket >= 0 &&
        connect(tail->socket, (const struct sockaddr *)&address, sizeof address) == 0)
        return true;
    error_set(error,
              "there is no live stream on 127.0.0.1:%d: %s; start 'gridlog serve', or reach "
              "the centre with --ssh",
              port, strerror(errno));
    tail_close(tail);
    return false;
}

static bool receive(struct tail *tail, struct error *error)
{
    struct pollfd polls[] = {{.fd = tail->socket, .events = POLLIN},
                             {.fd = signals_fd(), .events = POLLIN}};

    if (tail->length >= MOST_BYTES || (tail->length > 0 && *tail->bytes != '{'))
        return error_set(error, NO_FRAME);
    if (tail->length == tail->size) {
        tail->size = tail->size > 0 ? 2 * tail->size : FIRST_BYTES;
        tail->bytes = memory_check(realloc(tail->bytes, tail->size));
    }
    while (poll(polls, COUNT_OF(polls), -1) < 0 && errno == EINTR)
        continue;

    const ssize_t count = signals_stop_requested() ? 0
                                                   : recv(tail->socket, tail->bytes + tail->length,
                                                          tail->size - tail->length, 0);
    tail->length += count > 0 ? (size_t)count : 0;
    return count > 0 || error_set(error, "the live stream has ended");
}

json_object *tail_next(struct tail *tail, struct error *error)
{
    char *end = NULL;

    while (end == NULL) {
        if (tail->searched == tail->length && !receive(tail, error))
            return NULL;
        end = memchr(tail->bytes + tail->searched, '\n', tail->length - tail->searched);
        tail->searched = tail->length;
    }
    *end++ = '\0';

    json_object *frame = json_tokener_parse(tail->bytes);
    tail->length -= (size_t)(end - tail->bytes);
    tail->searched = 0;
    memmove(tail->bytes, end, tail->length);
    if (reply_get_number(frame, "version") == 1)
        return frame;
    json_object_put(frame);
    error_set(error, NO_FRAME);
    return NULL;
}

void tail_close(struct tail *tail)
{
    if (tail->socket >= 0)
        close(tail->socket);
    free(tail->bytes);
}
