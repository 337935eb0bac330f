#include "collector/perf/pfm.h"

#ifndef HAVE_LIBPFM

bool pfm_encode(const struct event_set *set, struct pfm_answer answers[SET_MOST_EVENTS],
                struct error *error)
{
    (void)set;
    (void)answers;
    return error_set(error, "gridlog was built without libpfm4");
}

#else

#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libpfm.so.4"
#define DEADLINE_MS 5000
#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))

struct reply {
    char fault[256];
    struct pfm_answer answers[SET_MOST_EVENTS];
};

static void encode_one(void *library, const char *name, struct pfm_answer *answer)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    const int result = FIND(library, pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3,
                                                                PFM_OS_PERF_EVENT, &argument);

    if (result != PFM_SUCCESS)
        snprintf(answer->fault, sizeof answer->fault, "libpfm4 says: %s",
                 FIND(library, pfm_strerror)(result));
    answer->encoding = (struct encoding){attr.type, {attr.config, attr.config1, attr.config2}};
}

static void encode_all(const struct event_set *set, struct reply *reply)
{
    /* The set was chosen for this CPU, which may be newer than the library's list of models. */
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);

    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (library == NULL) {
        snprintf(reply->fault, sizeof reply->fault, "%s; install libpfm4", dlerror());
    } else if (FIND(library, pfm_initialize)() != PFM_SUCCESS) {
        snprintf(reply->fault, sizeof reply->fault, "libpfm4 does not start on this machine");
    } else {
        for (size_t i = 0; i < set->count; i++)
            encode_one(library, set->events[i].name, &reply->answers[i]);
    }
}

static bool await_reply(int fd, pid_t child, struct reply *reply)
{
    const bool has_come = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, DEADLINE_MS) == 1;
    const bool is_whole = has_come && recv(fd, reply, sizeof *reply, 0) == sizeof *reply;

    kill(child, SIGKILL);
    waitpid(child, NULL, has_come ? 0 : WNOHANG);
    return is_whole;
}

bool pfm_encode(const struct event_set *set, struct pfm_answer answers[SET_MOST_EVENTS],
                struct error *error)
{
    struct reply reply = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot make a channel to libpfm4: %s", strerror(errno));

    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        encode_all(set, &reply);
        _exit(send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL) < 0);
    }
    close(ends[1]);

    const bool has_answered = child > 0 && await_reply(ends[0], child, &reply);
    close(ends[0]);
    if (!has_answered)
        return error_set(error, "the process for libpfm4 did not start or did not answer");
    memcpy(answers, reply.answers, sizeof reply.answers);
    return *reply.fault == '\0' || error_set(error, "%s", reply.fault);
}

#endif
