#include "collector/task/destination.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/control/client.h"
#include "lib/output/producer.h"

#define WAITING_MAX_BYTES ((size_t)256 * 1024)
#define DRAIN_STEP_MS 100
#define NOTICE_AFTER_MS (5 * SECOND_MS)

static bool check_result(const struct destination *destination, enum client_result result,
                         struct error *error)
{
    return result == CLIENT_OK ||
           error_wrap(error, "cannot publish to the collector at %s", destination->control);
}

static bool connect_to_collector(struct destination *destination, struct error *error)
{
    struct packet greeting;

    destination->fd = client_connect(destination->control, error);
    if (destination->fd < 0) {
        const struct error cause = *error;

        error_set(error, "%s; start gridlogd, or use --control or --output", cause.message);
        return check_result(destination, CLIENT_GONE, error);
    }
    packet_begin(&greeting, VERB_PUBLISHER);
    return check_result(
        destination, client_ask(destination->fd, &greeting, destination->timeout_ms, error), error);
}

static void log_waiting(const struct destination *destination)
{
    log_say("waiting for the collector at %s, which is stopped or held up by its output",
            destination->control);
}

static enum client_result send_blocking(const struct destination *destination,
                                        const struct packet *packet, struct error *error)
{
    const enum client_result result = client_send(destination->fd, packet, NOTICE_AFTER_MS, error);

    if (result != CLIENT_TIMED_OUT)
        return result;
    log_waiting(destination);
    return client_send(destination->fd, packet, CLIENT_NO_TIMEOUT, error);
}

static bool put_to_collector(struct destination *destination, const struct record *sample,
                             struct error *error)
{
    struct packet packet;

    /* A collector that was restarted between two samples has lost none. */
    if (!destination->needs_flush && client_await_reply(destination->fd, 0, error) == CLIENT_GONE) {
        close(destination->fd);
        if (!connect_to_collector(destination, error))
            return false;
    }
    packet_begin(&packet, VERB_SAMPLE);
    packet_add_record(&packet, sample);
    return check_result(destination, send_blocking(destination, &packet, error), error);
}

static bool flush_collector(const struct destination *destination, struct error *error)
{
    struct packet sync;

    packet_begin(&sync, VERB_SYNC);

    enum client_result result = send_blocking(destination, &sync, error);
    if (result == CLIENT_OK)
        result = client_await_reply(destination->fd, NOTICE_AFTER_MS, error);
    if (result == CLIENT_TIMED_OUT) {
        log_waiting(destination);
        result = client_await_reply(destination->fd, CLIENT_NO_TIMEOUT, error);
    }
    return check_result(destination, result, error);
}

static bool flush_output(const struct destination *destination, struct error *error)
{
    int64_t give_up_at = clock_steady_ms() + destination->timeout_ms;

    while (!producer_drain(destination->producer, DRAIN_STEP_MS)) {
        const int fault = producer_fault(destination->producer);
        const bool may_return = fault == ENOENT || fault == ECONNREFUSED;

        if (fault == EAGAIN)
            give_up_at = clock_steady_ms() + destination->timeout_ms;
        else if (!may_return || clock_steady_ms() >= give_up_at)
            return error_set(error, "cannot write to %s: %s%s", destination->output,
                             strerror(fault), may_return ? "; is rsyslog listening there?" : "");
    }
    return true;
}

bool destination_open(struct destination *destination, struct error *error)
{
    destination->fd = -1;
    if (destination->output == NULL)
        return connect_to_collector(destination, error);
    destination->producer = producer_open(destination->output, error);
    return destination->producer != NULL;
}

bool destination_put(struct destination *destination, struct record *sample, struct error *error)
{
    bool is_put;

    if (destination->output == NULL) {
        is_put = put_to_collector(destination, sample, error);
    } else {
        producer_put(destination->producer, sample);
        is_put = producer_waiting_bytes(destination->producer) < WAITING_MAX_BYTES ||
                 flush_output(destination, error);
    }
    destination->needs_flush = true;
    return is_put;
}

bool destination_flush(struct destination *destination, struct error *error)
{
    if (!destination->needs_flush)
        return true;
    destination->needs_flush = false;
    return destination->output == NULL ? flush_collector(destination, error)
                                       : flush_output(destination, error);
}

void destination_close(struct destination *destination)
{
    producer_close(destination->producer);
    if (destination->fd >= 0)
        close(destination->fd);
}
