/* The collector's one event loop. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_LOOP_H
#define GRIDLOG_COLLECTOR_SAMPLER_LOOP_H

#include <stdint.h>

#include "lib/base/error.h"

struct loop;

/* The caller owns a watch, and keeps it in place while it is added. */
struct loop_watch {
    int fd;
    void (*ready)(void *context, uint32_t events);
    void *context;
};

/* Likewise; zero it, then set `expired` and `context`. */
struct loop_timer {
    void (*expired)(void *context);
    void *context;
    int64_t due_ms;          /* the loop's own */
    struct loop_timer *next; /* the loop's own */
};

struct loop *loop_open(struct error *error);

/* Calls `ready` while any of the epoll events holds. Adding again changes the events. */
MUST_CHECK bool loop_add(struct loop *loop, struct loop_watch *watch, uint32_t events);

/* Call it before closing the descriptor. It is safe in any callback, for any watch. */
void loop_remove(struct loop *loop, struct loop_watch *watch);

/* Calls `expired` once, after the delay. Starting again moves it; cancelling is always safe. */
void loop_start_timer(struct loop *loop, struct loop_timer *timer, int64_t delay_ms);
void loop_cancel_timer(struct loop *loop, struct loop_timer *timer);

/* Runs callbacks until one calls loop_stop. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

void loop_close(struct loop *loop);

#endif
