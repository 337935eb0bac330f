/*
 * Without the plugin, reads a job as its eldest process ends, before Slurm removes its cgroup.
 * It waits on a pidfd, which needs Linux 5.3.
 */
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/jobs/job.h"

/* It is the same on every architecture, and older headers lack it. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* Processes that end one after another get a job no more readings than this in an epoch. */
#define READINGS_MAX 16

void job_exit_stop(struct job *job)
{
    struct exit_watch *exit = &job->exit;

    if (exit->pid == 0)
        return;
    loop_remove(exit->context->sample->loop, &exit->watch);
    close(exit->watch.fd);
    exit->pid = 0;
}

static void on_exit_of_eldest(void *argument, uint32_t events)
{
    struct job *job = argument;
    struct job_context *context = job->exit.context;

    (void)events;
    job_exit_stop(job);
    job->exit.readings++;
    if (job->info.cgroup_version == 1)
        job_memory_read_node(context);
    if (!job->is_closed && job_read(job, context, NULL))
        job_exit_watch(job, context);
}

void job_exit_watch(struct job *job, struct job_context *context)
{
    struct exit_watch *exit = &job->exit;
    struct loop *loop = context->sample->loop;

    /* The process ids under another root are not this machine's. */
    const bool is_wanted = !job->has_notices && loop != NULL && *context->reader->root == '\0' &&
                           exit->readings < READINGS_MAX;
    const int64_t pid = is_wanted ? job->count.eldest_pid : 0;

    if (pid == exit->pid)
        return;
    job_exit_stop(job);

    const int fd = pid > 0 ? (int)syscall(SYS_pidfd_open, (pid_t)pid, 0) : -1;
    if (fd < 0)
        return;
    exit->watch = (struct loop_watch){fd, on_exit_of_eldest, job};
    exit->context = context;
    exit->pid = pid;
    if (!loop_add(loop, &exit->watch, EPOLLIN))
        job_exit_stop(job);
}
