#include "collector/jobs/exit_watch.h"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It is the same on every architecture, and older headers lack it. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

void exit_watch_start(struct exit_watch *watch, struct loop *loop, int64_t pid)
{
    if (pid == watch->pid)
        return;
    exit_watch_stop(watch);
    watch->watch.fd = pid > 0 ? (int)syscall(SYS_pidfd_open, (pid_t)pid, 0) : -1;
    if (watch->watch.fd < 0)
        return;
    watch->loop = loop;
    watch->pid = pid;
    if (!loop_add(loop, &watch->watch, EPOLLIN))
        exit_watch_stop(watch);
}

void exit_watch_stop(struct exit_watch *watch)
{
    if (watch->pid == 0)
        return;
    loop_remove(watch->loop, &watch->watch);
    close(watch->watch.fd);
    watch->pid = 0;
}
