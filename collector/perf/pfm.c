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
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/subprocess.h"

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

static void encode_all(const void *context, void *result)
{
    const struct event_set *set = context;
    struct reply *reply = result;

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

bool pfm_encode(const struct event_set *set, struct pfm_answer answers[SET_MOST_EVENTS],
                struct error *error)
{
    struct reply reply = {0};

    if (!subprocess_call(SUBPROCESS_CLOSE_OTHERS, encode_all, set, &reply, sizeof reply,
                         DEADLINE_MS))
        return error_set(error, "the process for libpfm4 did not start or did not answer");
    memcpy(answers, reply.answers, sizeof reply.answers);
    return *reply.fault == '\0' || error_set(error, "%s", reply.fault);
}

#endif
