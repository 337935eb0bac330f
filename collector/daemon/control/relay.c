#include "collector/daemon/control/relay.h"

#include <stdlib.h>
#include <sys/epoll.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/output/producer.h"

#define FULL_BYTES ((size_t)64 * 1024)
#define RETRY_MS 250
#define CLOSE_WAIT_MS 500

struct relay {
    struct loop *loop;
    struct producer *producer;
    void (*has_room)(void *context);
    void *context;
    struct loop_watch watch;
    struct loop_timer timer;
};

static void stop_waiting(struct relay *relay)
{
    loop_cancel_timer(relay->loop, &relay->timer);
    if (relay->watch.fd >= 0)
        loop_remove(relay->loop, &relay->watch);
    relay->watch.fd = -1;
}

static void flush(void *context)
{
    struct relay *relay = context;
    const bool was_full = relay_is_full(relay);

    stop_waiting(relay);
    if (!producer_flush(relay->producer)) {
        relay->watch.fd = producer_blocked_on(relay->producer);
        if (relay->watch.fd < 0 || !loop_add(relay->loop, &relay->watch, EPOLLOUT))
            loop_start_timer(relay->loop, &relay->timer, RETRY_MS);
    }
    if (was_full && !relay_is_full(relay))
        relay->has_room(relay->context);
}

static void on_writable(void *context, uint32_t events)
{
    (void)events;
    flush(context);
}

struct relay *relay_open(struct loop *loop, const char *output, void (*has_room)(void *context),
                         void *context, struct error *error)
{
    struct producer *producer = producer_open(output, error);

    if (producer == NULL)
        return NULL;

    struct relay *relay = memory_zeroed(1, sizeof *relay);
    *relay = (struct relay){
        .loop = loop,
        .producer = producer,
        .has_room = has_room,
        .context = context,
        .watch = {.fd = -1, .ready = on_writable, .context = relay},
        .timer = {.expired = flush, .context = relay},
    };
    return relay;
}

void relay_redirect(struct relay *relay, const char *output)
{
    struct error error;

    stop_waiting(relay);
    if (!producer_redirect(relay->producer, output, &error))
        log_say("%s; published samples and bursts of tasks go where they went before",
                error.message);
    loop_start_timer(relay->loop, &relay->timer, 0);
}

bool relay_is_full(const struct relay *relay)
{
    return producer_waiting_bytes(relay->producer) >= FULL_BYTES;
}

void relay_put(struct relay *relay, struct record *record)
{
    if (producer_waiting_bytes(relay->producer) == 0)
        loop_start_timer(relay->loop, &relay->timer, 0);
    producer_put(relay->producer, record);
}

bool relay_drain(struct relay *relay, int64_t timeout_ms)
{
    stop_waiting(relay);
    return producer_drain(relay->producer, timeout_ms);
}

void relay_close(struct relay *relay)
{
    if (!relay_drain(relay, CLOSE_WAIT_MS))
        log_say("the output did not take the last %zu bytes of published samples and tasks",
                producer_waiting_bytes(relay->producer));
    producer_close(relay->producer);
    free(relay);
}
