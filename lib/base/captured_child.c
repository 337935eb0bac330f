#include "lib/base/captured_child.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"
#include "lib/base/signals.h"
#include "lib/base/subprocess.h"
#include "lib/base/times.h"

#define SHOWN_MESSAGE_BYTES 600

static FILE *open_memory_file(void)
{
    const int fd = memfd_create("gridlog", MFD_CLOEXEC);

    return fd >= 0 ? memory_check(fdopen(fd, "r")) : NULL;
}

bool captured_child_start(struct captured_child *child, captured_child_work *work,
                          const void *context, int64_t timeout_ms, struct error *error)
{
    const unsigned flags =
        SUBPROCESS_OWN_GROUP | SUBPROCESS_KILL_WITH_PARENT | SUBPROCESS_RESET_SIGNALS;

    *child = (struct captured_child){.began_ms = clock_steady_ms(), .timeout_ms = timeout_ms};
    if ((child->output = open_memory_file()) == NULL ||
        (child->messages = open_memory_file()) == NULL ||
        (child->pid = subprocess_fork(flags)) < 0) {
        error_set(error, "cannot start a process: %s", strerror(errno));
        captured_child_close(child);
        return false;
    }
    if (child->pid > 0)
        return true;
    if (dup2(fileno(child->output), STDOUT_FILENO) < 0 ||
        dup2(fileno(child->messages), STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    _exit(work(context));
}

/* One that is stuck in the kernel, as on a dead file server, is left behind. */
static void kill_group(const struct captured_child *child)
{
    kill(-child->pid, SIGKILL);
    subprocess_reap(child->pid, SECOND_MS);
}

bool captured_child_wait(struct captured_child *child, int64_t ms)
{
    const int64_t deadline = child->began_ms + child->timeout_ms;
    const int64_t until = clock_steady_ms() + ms;

    for (;;) {
        /* This collects SIGCHLD too, so it must come before waitpid. */
        const bool stops = signals_stop_requested();
        const int64_t now = clock_steady_ms();

        if (waitpid(child->pid, &child->status, WNOHANG) != 0)
            break;
        if (now >= deadline) {
            child->is_late = true;
            kill_group(child);
            break;
        }
        if (stops || now >= until)
            return false;
        signals_wait(number_min(deadline, until) - now);
    }
    child->pid = 0;
    rewind(child->output);
    return true;
}

static void read_last_messages(const struct captured_child *child,
                               char text[SHOWN_MESSAGE_BYTES + 1])
{
    const int fd = fileno(child->messages);
    const off_t from = number_max(lseek(fd, 0, SEEK_END) - SHOWN_MESSAGE_BYTES, 0);
    ssize_t length = number_max(pread(fd, text, SHOWN_MESSAGE_BYTES, from), 0);

    while (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    for (char *end = text; (end = strchr(end, '\n')) != NULL;)
        *end = ' ';
}

bool captured_child_succeeded(const struct captured_child *child, struct error *error)
{
    char text[SHOWN_MESSAGE_BYTES + 1];

    if (child->is_late) {
        duration_format(text, child->timeout_ms);
        return error_set(error, "no answer within %s", text);
    }
    if (WIFSIGNALED(child->status))
        return error_set(error, "it was ended by signal %d", WTERMSIG(child->status));
    if (WEXITSTATUS(child->status) == 0)
        return true;
    read_last_messages(child, text);
    return *text != '\0' ? error_set(error, "%s", text)
                         : error_set(error, "it exited with %d", WEXITSTATUS(child->status));
}

void captured_child_close(struct captured_child *child)
{
    if (child->pid > 0)
        kill_group(child);
    if (child->output != NULL)
        fclose(child->output);
    if (child->messages != NULL)
        fclose(child->messages);
    *child = (struct captured_child){0};
}
