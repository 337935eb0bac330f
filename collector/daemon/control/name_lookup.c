#include "collector/daemon/control/name_lookup.h"

#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/base/subprocess.h"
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
    const struct passwd *entry = getpwuid(uid);

    _exit(entry == NULL || strlen(entry->pw_name) > TASK_USER_MAX ||
          write(fd, entry->pw_name, strlen(entry->pw_name)) < 0);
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
    if (!subprocess_reap(lookup->child, 0)) {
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
    if (recv(lookup->answer.fd, lookup->name, TASK_USER_MAX, MSG_DONTWAIT) < 0)
        lookup->name[0] = '\0';
    finish(lookup);
}

struct name_lookup *name_lookup_start(struct loop *loop, uid_t uid,
                                      void (*done)(void *context, const char *name), void *context)
{
    struct error ignored;
    int channel;
    const pid_t child = subprocess_fork_with_channel(
        SUBPROCESS_KILL_WITH_PARENT | SUBPROCESS_CLOSE_OTHERS, &channel, "a lookup", &ignored);

    if (child < 0)
        return NULL;
    if (child == 0)
        answer_and_exit(uid, channel);

    struct name_lookup *lookup = memory_zeroed(1, sizeof *lookup);
    *lookup = (struct name_lookup){
        .loop = loop,
        .done = done,
        .context = context,
        .child = child,
        .answer = {.fd = channel, .ready = on_answer, .context = lookup},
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
