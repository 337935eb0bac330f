/* Calls back when a process ends, through a pidfd (Linux 5.3). */
#ifndef GRIDLOG_COLLECTOR_JOBS_EXIT_WATCH_H
#define GRIDLOG_COLLECTOR_JOBS_EXIT_WATCH_H

#include "collector/sampler/loop.h"

/* Zero it, and set `watch.ready` and `watch.context`. The callback stops it, or moves it on. */
struct exit_watch {
    struct loop_watch watch;
    struct loop *loop;
    int64_t pid; /* 0 while none is watched */
};

/* Watches this process in place of any other. If that cannot be done, it watches none. */
void exit_watch_start(struct exit_watch *watch, struct loop *loop, int64_t pid);

/* It is always safe. */
void exit_watch_stop(struct exit_watch *watch);

#endif
