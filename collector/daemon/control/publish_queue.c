#include "collector/daemon/control/publish_queue.h"

#include <stdlib.h>
#include <sys/epoll.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/output/producer.h"

#define FULL_BYTES ((size_t)64 * 1024)
#define RETRY_MS 250
#define CLOSE_WAIT_MS 500

struct publish_queue {
    struct loop *loop;
    struct producer *producer;
    void (*has_room)(void *context);
    void *context;
    struct loop_watch watch;
    struct loop_timer timer;
};

static void stop_waiting(struct publish_queue *queue)
{
    loop_cancel_timer(queue->loop, &queue->timer);
    if (queue->watch.fd >= 0)
        loop_remove(queue->loop, &queue->watch);
    queue->watch.fd = -1;
}

static void flush(void *context)
{
    struct publish_queue *queue = context;
    const bool was_full = publish_queue_is_full(queue);

    stop_waiting(queue);
    if (!producer_flush(queue->producer)) {
        queue->watch.fd = producer_blocked_on(queue->producer);
        if (queue->watch.fd < 0 || !loop_add(queue->loop, &queue->watch, EPOLLOUT))
            loop_start_timer(queue->loop, &queue->timer, RETRY_MS);
    }
    if (was_full && !publish_queue_is_full(queue))
        queue->has_room(queue->context);
}

static void on_writable(void *context, uint32_t events)
{
    (void)events;
    flush(context);
}

struct publish_queue *publish_queue_open(struct loop *loop, const char *output,
                                         void (*has_room)(void *context), void *context,
                                         struct error *error)
{
    struct producer *producer = producer_open(output, error);

    if (producer == NULL)
        return NULL;

    struct publish_queue *queue = memory_zeroed(1, sizeof *queue);
    *queue = (struct publish_queue){
        .loop = loop,
        .producer = producer,
        .has_room = has_room,
        .context = context,
        .watch = {.fd = -1, .ready = on_writable, .context = queue},
        .timer = {.expired = flush, .context = queue},
    };
    return queue;
}

void publish_queue_redirect(struct publish_queue *queue, const char *output)
{
    struct error error;

    stop_waiting(queue);
    if (!producer_redirect(queue->producer, output, &error))
        log_say("%s; published samples and bursts of tasks go where they went before",
                error.message);
    loop_start_timer(queue->loop, &queue->timer, 0);
}

bool publish_queue_is_full(const struct publish_queue *queue)
{
    return producer_waiting_bytes(queue->producer) >= FULL_BYTES;
}

void publish_queue_put(struct publish_queue *queue, struct record *record)
{
    if (producer_waiting_bytes(queue->producer) == 0)
        loop_start_timer(queue->loop, &queue->timer, 0);
    producer_put(queue->producer, record);
}

bool publish_queue_drain(struct publish_queue *queue, int64_t timeout_ms)
{
    stop_waiting(queue);
    return producer_drain(queue->producer, timeout_ms);
}

void publish_queue_close(struct publish_queue *queue)
{
    if (!publish_queue_drain(queue, CLOSE_WAIT_MS))
        log_say("the output did not take the last %zu bytes of published samples and tasks",
                producer_waiting_bytes(queue->producer));
    producer_close(queue->producer);
    free(queue);
}
