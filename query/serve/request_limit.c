#include "query/serve/request_limit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LONGEST_WAIT_S 30

/* One for each caller that has a request. */
struct pass {
    char name[ACL_NAME_MAX + 1];
    bool is_service;
    int inside, waiting;
};

struct request_limit {
    pthread_mutex_t lock;
    pthread_cond_t change;
    VECTOR(struct pass *) passes;
    int inside;
    bool is_shut;
};

struct request_limit *request_limit_open(void)
{
    struct request_limit *gate = memory_zeroed(1, sizeof *gate);
    pthread_condattr_t attributes;

    pthread_mutex_init(&gate->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&gate->change, &attributes);
    pthread_condattr_destroy(&attributes);
    return gate;
}

void request_limit_shut(struct request_limit *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->is_shut = true;
    pthread_cond_broadcast(&gate->change);
    pthread_mutex_unlock(&gate->lock);
}

void request_limit_close(struct request_limit *gate)
{
    pthread_cond_destroy(&gate->change);
    pthread_mutex_destroy(&gate->lock);
    free((void *)gate->passes.items);
    free(gate);
}

static struct pass *find_pass(struct request_limit *gate, const struct caller *caller)
{
    for (size_t i = 0; i < gate->passes.count; i++) {
        struct pass *pass = gate->passes.items[i];

        if (pass->is_service == caller->is_service && strcmp(pass->name, caller->name) == 0)
            return pass;
    }

    struct pass *pass = memory_zeroed(1, sizeof *pass);
    memcpy(pass->name, caller->name, sizeof pass->name);
    pass->is_service = caller->is_service;
    VECTOR_PUSH(&gate->passes, pass);
    return pass;
}

static void forget_if_unused(struct request_limit *gate, struct pass *pass)
{
    if (pass->inside + pass->waiting > 0)
        return;
    for (size_t i = 0; i < gate->passes.count; i++) {
        if (gate->passes.items[i] == pass)
            gate->passes.items[i] = gate->passes.items[--gate->passes.count];
    }
    free(pass);
}

static bool has_room(const struct request_limit *gate, const struct pass *pass)
{
    return pass->inside < REQUEST_LIMIT_EACH_AT_ONCE && gate->inside < REQUEST_LIMIT_ALL_AT_ONCE;
}

struct pass *request_limit_enter(struct request_limit *gate, const struct caller *caller)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += LONGEST_WAIT_S;
    pthread_mutex_lock(&gate->lock);

    struct pass *pass = find_pass(gate, caller);
    bool may_wait = pass->waiting++ < REQUEST_LIMIT_EACH_WAITING;
    while (may_wait && !gate->is_shut && !has_room(gate, pass))
        may_wait = pthread_cond_timedwait(&gate->change, &gate->lock, &deadline) == 0;
    pass->waiting--;
    if (!gate->is_shut && has_room(gate, pass)) {
        pass->inside++;
        gate->inside++;
    } else {
        forget_if_unused(gate, pass);
        pass = NULL;
    }
    pthread_mutex_unlock(&gate->lock);
    return pass;
}

void request_limit_leave(struct request_limit *gate, struct pass *pass)
{
    pthread_mutex_lock(&gate->lock);
    pass->inside--;
    gate->inside--;
    forget_if_unused(gate, pass);
    pthread_cond_broadcast(&gate->change);
    pthread_mutex_unlock(&gate->lock);
}
