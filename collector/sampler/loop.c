#include "collector/sampler/loop.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"

struct loop {
    int epoll;
    bool stopped;
    struct loop_timer *timers; /* the soonest first */
    struct epoll_event events[32];
    int event_count;
};

struct loop *loop_open(struct error *error)
{
    const int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0) {
        error_set(error, "cannot create the event loop: %s", strerror(errno));
        return NULL;
    }
    struct loop *loop = memory_zeroed(1, sizeof *loop);
    loop->epoll = epoll;
    return loop;
}

bool loop_add(struct loop *loop, struct loop_watch *watch, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};

    return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, watch->fd, &event) == 0 ||
           (errno == EEXIST && epoll_ctl(loop->epoll, EPOLL_CTL_MOD, watch->fd, &event) == 0);
}

void loop_remove(struct loop *loop, struct loop_watch *watch)
{
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
    for (int i = 0; i < loop->event_count; i++) {
        if (loop->events[i].data.ptr == watch)
            loop->events[i].data.ptr = NULL;
    }
}

void loop_start_timer(struct loop *loop, struct loop_timer *timer, int64_t delay_ms)
{
    struct loop_timer **link = &loop->timers;

    loop_cancel_timer(loop, timer);
    /* At least 1 ms, so that a timer which starts itself again cannot starve the watches. */
    timer->due_ms = clock_steady_ms() + number_max(delay_ms, 1);
    while (*link != NULL && (*link)->due_ms <= timer->due_ms)
        link = &(*link)->next;
    timer->next = *link;
    *link = timer;
}

void loop_cancel_timer(struct loop *loop, struct loop_timer *timer)
{
    struct loop_timer **link = &loop->timers;

    while (*link != NULL && *link != timer)
        link = &(*link)->next;
    if (*link != NULL)
        *link = timer->next;
}

static int time_to_wait(const struct loop *loop)
{
    if (loop->timers == NULL)
        return -1;
    return (int)number_min(number_max(loop->timers->due_ms - clock_steady_ms(), 0), INT_MAX);
}

static void run_watches(struct loop *loop)
{
    for (int i = 0; i < loop->event_count && !loop->stopped; i++) {
        const struct loop_watch *watch = loop->events[i].data.ptr;

        if (watch != NULL)
            watch->ready(watch->context, loop->events[i].events);
    }
    loop->event_count = 0;
}

static void run_timers(struct loop *loop)
{
    const int64_t now = loop->timers != NULL ? clock_steady_ms() : 0;

    while (!loop->stopped && loop->timers != NULL && loop->timers->due_ms <= now) {
        struct loop_timer *timer = loop->timers;

        loop->timers = timer->next;
        timer->expired(timer->context);
    }
}

void loop_run(struct loop *loop)
{
    while (!loop->stopped) {
        const int count =
            epoll_wait(loop->epoll, loop->events, COUNT_OF(loop->events), time_to_wait(loop));

        /* After SIGCONT, input that arrived meanwhile is handled before any timer expires. */
        if (count < 0) {
            assert(errno == EINTR);
            continue;
        }
        loop->event_count = count;
        run_watches(loop);
        run_timers(loop);
    }
    loop->stopped = false;
}

void loop_stop(struct loop *loop)
{
    loop->stopped = true;
}

void loop_close(struct loop *loop)
{
    close(loop->epoll);
    free(loop);
}
