#include "collector/daemon/control/name_lookup.h"

#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/record/kinds/task.h"

#define DEADLINE_MS (10 * SECOND_MS)
#define REAP_RETRY_MS 2

struct name_lookup {
    struct loop *loop;
    void (*done)(void *context, const char *name);
    void *context;
    pid_t child;
    struct loop_watch answer; /* closed once it is read or overdue */
    struct loop_timer timer;
    int64_t reap_delay_ms;
    char name[TASK_USER_MAX + 1];
};

static _Noreturn void answer_and_exit(uid_t uid, int fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);

    const struct passwd *entry = getpwuid(uid);
    _exit(entry == NULL || strlen(entry->pw_name) > TASK_USER_MAX ||
          write(STDOUT_FILENO, entry->pw_name, strlen(entry->pw_name)) < 0);
}

static void stop_child(struct name_lookup *lookup)
{
    if (lookup->answer.fd < 0)
        return;
    kill(lookup->child, SIGKILL);
    loop_remove(lookup->loop, &lookup->answer);
    close(lookup->answer.fd);
    lookup->answer.fd = -1;
}

static void finish(void *context)
{
    struct name_lookup *lookup = context;

    stop_child(lookup);
    if (waitpid(lookup->child, NULL, WNOHANG) == 0) {
        lookup->reap_delay_ms = number_min(lookup->reap_delay_ms + REAP_RETRY_MS, SECOND_MS);
        loop_start_timer(lookup->loop, &lookup->timer, lookup->reap_delay_ms);
        return;
    }
    loop_cancel_timer(lookup->loop, &lookup->timer);
    lookup->done(lookup->context, lookup->name);
    free(lookup);
}

static void on_answer(void *context, uint32_t events)
{
    struct name_lookup *lookup = context;

    (void)events;
    if (read(lookup->answer.fd, lookup->name, TASK_USER_MAX) < 0)
        lookup->name[0] = '\0';
    finish(lookup);
}

struct name_lookup *name_lookup_start(struct loop *loop, uid_t uid,
                                      void (*done)(void *context, const char *name), void *context)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return NULL;

    const pid_t child = fork();
    if (child == 0)
        answer_and_exit(uid, ends[1]);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return NULL;
    }

    struct name_lookup *lookup = memory_zeroed(1, sizeof *lookup);
    *lookup = (struct name_lookup){
        .loop = loop,
        .done = done,
        .context = context,
        .child = child,
        .answer = {.fd = ends[0], .ready = on_answer, .context = lookup},
        .timer = {.expired = finish, .context = lookup},
    };
    loop_start_timer(loop, &lookup->timer,
                     loop_add(loop, &lookup->answer, EPOLLIN) ? DEADLINE_MS : 0);
    return lookup;
}

void name_lookup_cancel(struct name_lookup *lookup)
{
    stop_child(lookup);
    loop_cancel_timer(lookup->loop, &lookup->timer);
    free(lookup);
}
