#include "collector/task/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/number.h"
#include "lib/base/subprocess.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127
#define EXIT_BY_SIGNAL 128
#define SIGNALS_FD (STDERR_FILENO + 1)

void child_execute(char **command)
{
    execvp(command[0], command);

    const int cause = errno;
    log_say("cannot run %s: %s", command[0],
            cause == ENOENT && strchr(command[0], '/') == NULL ? "command not found"
                                                               : strerror(cause));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

bool child_start(struct child *child, char **command, struct error *error)
{
    struct sigaction inherited_action;
    sigset_t inherited_mask;
    sigset_t taken;

    /* Job control acts on the whole process group, and must stop the wrapper too. */
    sigfillset(&taken);
    sigdelset(&taken, SIGTSTP);
    sigdelset(&taken, SIGTTIN);
    sigdelset(&taken, SIGTTOU);
    sigdelset(&taken, SIGCONT);
    sigprocmask(SIG_BLOCK, &taken, &inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);

    *child = (struct child){.signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC)};
    child->pid = child->signals >= 0 ? subprocess_fork(0) : -1;
    if (child->pid == 0) {
        sigaction(SIGCHLD, &inherited_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        child_execute(command);
    }
    if (child->pid > 0)
        return true;
    error_set(error, "%s", strerror(errno));
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    sigaction(SIGCHLD, &inherited_action, NULL);
    return false;
}

/* Whoever reads the command's pipes then sees them end when the command closes them. */
void child_close_descriptors(struct child *child)
{
    if (child->signals != SIGNALS_FD) {
        dup2(child->signals, SIGNALS_FD);
        close(child->signals);
        child->signals = SIGNALS_FD;
    }
    closefrom(SIGNALS_FD + 1);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
}

static bool came_from_terminal_to_both(const struct child *child,
                                       const struct signalfd_siginfo *info)
{
    const int number = (int)info->ssi_signo;

    /* A hangup goes to the session's leader alone, and to the others when that one exits. */
    return info->ssi_code == SI_KERNEL && getpgid(child->pid) == getpgrp() &&
           (number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
            (number == SIGHUP && getsid(0) != getpid()));
}

static bool is_interruption(int number)
{
    struct sigaction action;

    return (number == SIGINT || number == SIGTERM || number == SIGHUP) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

static void pass_signal(struct child *child, const struct signalfd_siginfo *info)
{
    const int number = (int)info->ssi_signo;
    const pid_t sender = (pid_t)info->ssi_pid;

    if (number == SIGCHLD || sender == child->pid || sender == getpid())
        return;
    child->interrupted |= is_interruption(number);
    if (!came_from_terminal_to_both(child, info))
        kill(child->pid, number);
}

struct io_reading {
    char text[512];
    ssize_t length;
};

static void read_own_io(struct io_reading *reading)
{
    const int fd = open("/proc/self/io", O_RDONLY | O_CLOEXEC);

    reading->length = fd >= 0 ? read(fd, reading->text, sizeof reading->text - 1) : 0;
    reading->text[number_max(reading->length, 0)] = '\0';
    if (fd >= 0)
        close(fd);
}

static int64_t io_growth(const struct io_reading *before, const struct io_reading *after,
                         const char *key, int64_t own)
{
    const char *first = strstr(before->text, key);
    const char *second = strstr(after->text, key);

    if (first == NULL || second == NULL)
        return ABSENT;

    const int64_t growth =
        strtoll(second + strlen(key), NULL, 10) - strtoll(first + strlen(key), NULL, 10) - own;
    return growth >= 0 ? growth : ABSENT;
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

/*
 * Only root can read a finished process's /proc/PID/io. But reaping adds those counts to the
 * parent's own, so they are the growth across the wait, less the first reading itself.
 */
static bool reap(struct child *child)
{
    struct io_reading before;
    struct io_reading after;
    struct rusage usage;

    read_own_io(&before);
    if (wait4(child->pid, &child->status, WNOHANG, &usage) != child->pid)
        return false;
    read_own_io(&after);
    child->user_us = microseconds(usage.ru_utime);
    child->system_us = microseconds(usage.ru_stime);
    child->rss_peak_bytes = (int64_t)usage.ru_maxrss * 1024;
    child->read_bytes = io_growth(&before, &after, "rchar:", before.length);
    child->written_bytes = io_growth(&before, &after, "wchar:", 0);
    return true;
}

bool child_update(struct child *child)
{
    struct signalfd_siginfo info;
    bool has_changed = false;

    while (read(child->signals, &info, sizeof info) == sizeof info) {
        has_changed |= info.ssi_signo == SIGCHLD;
        pass_signal(child, &info);
    }
    return has_changed && reap(child);
}

int child_propagate_exit(const struct child *child)
{
    if (WIFEXITED(child->status))
        return WEXITSTATUS(child->status);

    const int number = WTERMSIG(child->status);
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0); /* a core of the wrapper could replace the command's */
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_BY_SIGNAL + number;
}
