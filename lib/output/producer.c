#include "lib/output/producer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/base/memory.h"
#include "lib/output/output.h"
#include "lib/output/retry_ring.h"
#include "lib/record/line.h"

/* About as many datagrams as a socket's default send buffer lets lie unread. */
#define LEAST_KEPT_LINES 256
#define RETRY_MS 50

struct producer {
    struct output output;
    struct retry_ring ring;
    uint64_t stream;
    int64_t seq;
    int64_t dropped;
    bool connected;
    int fault;

    /* The remainder of a partly written line. It has left the ring. */
    char rest[LINE_SIZE];
    size_t rest_length;
};

/* A line that a full disk or a crash has cut is ended first, or it would spoil the next one. */
static void begin_output(struct producer *producer)
{
    *producer->rest = '\n';
    producer->rest_length = producer->output.ends_mid_line;
}

struct producer *producer_open(const char *output, struct error *error)
{
    struct producer *producer = memory_zeroed(1, sizeof *producer);

    if (getrandom(&producer->stream, sizeof producer->stream, 0) != sizeof producer->stream) {
        error_set(error, "cannot draw a random stream id: %s", strerror(errno));
    } else if (output_open(&producer->output, output, error)) {
        retry_ring_reserve(&producer->ring, PRODUCER_LEAST_LINES, LEAST_KEPT_LINES);
        begin_output(producer);
        return producer;
    }
    free(producer);
    return NULL;
}

bool producer_redirect(struct producer *producer, const char *output, struct error *error)
{
    struct output opened;

    if (!output_open(&opened, output, error))
        return false;
    if (output_is_same(&opened, &producer->output)) {
        output_close(&opened);
        return true;
    }
    if (producer->output.type != OUTPUT_SYSLOG || opened.type != OUTPUT_SYSLOG)
        retry_ring_forget_sent(&producer->ring);
    output_close(&producer->output);
    producer->output = opened;
    producer->connected = false;
    producer->fault = 0;
    producer->dropped += producer->rest_length > strlen("\n");
    begin_output(producer);
    return true;
}

void producer_reserve(struct producer *producer, size_t lines)
{
    retry_ring_reserve(&producer->ring, lines, lines);
}

void producer_put(struct producer *producer, struct record *record)
{
    char line[LINE_SIZE];

    record->stream = producer->stream;
    record->seq = ++producer->seq;

    const size_t length = line_format(line, record);
    producer->dropped += length == 0 ? 1 : (int64_t)retry_ring_push(&producer->ring, line, length);
}

static bool write_rest(struct producer *producer)
{
    while (producer->rest_length > 0) {
        const ssize_t written =
            output_write(&producer->output, producer->rest, producer->rest_length);

        if (written < 0)
            return false;
        producer->rest_length -= (size_t)written;
        memmove(producer->rest, producer->rest + written, producer->rest_length);
    }
    return true;
}

static bool write_waiting(struct producer *producer)
{
    while (write_rest(producer)) {
        size_t length;
        const char *lines = retry_ring_waiting(&producer->ring, &length);

        if (length == 0)
            return true;

        const ssize_t written = output_write(&producer->output, lines, length);
        if (written <= 0)
            break;

        const char *line_end = memchr(lines + written - 1, '\n', length - (size_t)written + 1);
        producer->rest_length = (size_t)(line_end + 1 - (lines + written));
        memcpy(producer->rest, lines + written, producer->rest_length);
        retry_ring_advance(&producer->ring, (size_t)written + producer->rest_length);
    }
    return false;
}

static bool send_waiting(struct producer *producer)
{
    if (producer->connected) {
        if (write_waiting(producer))
            return true;
        if (errno == EAGAIN || errno == ENOBUFS || errno == ENOMEM)
            return false;
    }
    producer->connected = output_connect(&producer->output);
    if (!producer->connected)
        return producer_waiting_bytes(producer) == 0;
    retry_ring_rewind(&producer->ring);
    return write_waiting(producer);
}

bool producer_flush(struct producer *producer)
{
    bool done;

    if (producer->output.type == OUTPUT_SYSLOG) {
        done = send_waiting(producer);
    } else {
        done = write_waiting(producer);
        retry_ring_forget_sent(&producer->ring);
    }
    producer->fault = done ? 0 : errno;
    return done;
}

int producer_blocked_on(const struct producer *producer)
{
    return producer->fault == EAGAIN ? producer->output.fd : -1;
}

int producer_fault(const struct producer *producer)
{
    return producer->fault;
}

bool producer_drain(struct producer *producer, int64_t timeout_ms)
{
    const int64_t began = clock_steady_ms();

    while (!producer_flush(producer)) {
        struct pollfd wanted = {.fd = producer_blocked_on(producer), .events = POLLOUT};
        const int64_t left = timeout_ms - (clock_steady_ms() - began);

        if (left <= 0)
            return false;
        poll(&wanted, 1, (int)number_min(left, wanted.fd >= 0 ? SECOND_MS : RETRY_MS));
    }
    return true;
}

size_t producer_waiting_bytes(const struct producer *producer)
{
    size_t length;

    retry_ring_waiting(&producer->ring, &length);
    return length + producer->rest_length;
}

int64_t producer_dropped(const struct producer *producer)
{
    return producer->dropped;
}

void producer_close(struct producer *producer)
{
    if (producer == NULL)
        return;
    output_close(&producer->output);
    retry_ring_release(&producer->ring);
    free(producer);
}
