#include "lib/base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNEL_FD (STDERR_FILENO + 1)

/* A parent that died before the request would cause no signal. */
static void die_with(pid_t parent, int number)
{
    if (prctl(PR_SET_PDEATHSIG, number) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
}

static void set_up_child(unsigned flags, pid_t parent)
{
    sigset_t none;

    if (flags & SUBPROCESS_KILL_WITH_PARENT)
        die_with(parent, SIGKILL);
    if (flags & SUBPROCESS_TERM_WITH_PARENT) {
        signal(SIGTERM, SIG_DFL);
        die_with(parent, SIGTERM);
    }
    if (flags & SUBPROCESS_RESET_SIGNALS) {
        signal(SIGPIPE, SIG_DFL);
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
    }
}

pid_t subprocess_fork(unsigned flags)
{
    const pid_t parent = getpid();

    if (flags & SUBPROCESS_ADOPT_ORPHANS)
        prctl(PR_SET_CHILD_SUBREAPER, 1);

    const pid_t pid = fork();

    /* In both processes, so that the group exists whichever runs first. */
    if (pid >= 0 && (flags & SUBPROCESS_OWN_GROUP))
        setpgid(pid, pid);
    if (pid == 0)
        set_up_child(flags, parent);
    return pid;
}

pid_t subprocess_fork_with_channel(unsigned flags, int *channel, const char *name,
                                   struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, "cannot make a channel to %s: %s", name, strerror(errno));
        return -1;
    }

    const pid_t pid = subprocess_fork(flags);
    if (pid < 0)
        error_set(error, "cannot start %s: %s", name, strerror(errno));
    else
        *channel = ends[pid == 0];
    if (pid <= 0)
        close(ends[0]);
    if (pid != 0)
        close(ends[1]);
    if (pid == 0 && (flags & SUBPROCESS_CLOSE_OTHERS)) {
        subprocess_set_descriptors((int[]){STDIN_FILENO, STDERR_FILENO, STDERR_FILENO, *channel},
                                   CHANNEL_FD + 1);
        *channel = CHANNEL_FD;
    }
    return pid;
}

bool subprocess_call(unsigned flags, void (*work)(const void *context, void *reply),
                     const void *context, void *reply, size_t size, int timeout_ms)
{
    struct pollfd channel = {.events = POLLIN};
    struct error unused;
    const pid_t pid = subprocess_fork_with_channel(flags, &channel.fd, "a process", &unused);

    if (pid < 0)
        return false;
    if (pid == 0) {
        work(context, reply);
        _exit(send(channel.fd, reply, size, MSG_NOSIGNAL) < 0);
    }

    const bool in_time = TEMP_FAILURE_RETRY(poll(&channel, 1, timeout_ms)) == 1;
    const bool has_reply = in_time && recv(channel.fd, reply, size, 0) == (ssize_t)size;

    /* A late child may be stuck in the kernel, so it is not waited for. */
    kill(pid, SIGKILL);
    waitpid(pid, NULL, in_time ? 0 : WNOHANG);
    close(channel.fd);
    return has_reply;
}

void subprocess_set_descriptors(int *fds, int count)
{
    /* Targets are filled in rising order, so a source below its target would be overwritten. */
    for (int target = 0; target < count; target++) {
        if (fds[target] < target)
            fds[target] = fcntl(fds[target], F_DUPFD, count);
    }
    for (int target = 0; target < count; target++) {
        if (fds[target] != target)
            dup2(fds[target], target);
    }
    closefrom(count);
}

bool subprocess_reap(pid_t which, int timeout_ms)
{
    for (pid_t ended; (ended = waitpid(which, NULL, WNOHANG)) >= 0;) {
        if (ended > 0)
            continue;
        if (timeout_ms-- <= 0)
            return false;
        usleep(1000);
    }
    return true;
}
