#include "query/serve/request_limit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LONGEST_WAIT_S 30

typedef VECTOR(const struct caller *) request_list;

struct request_limit {
    pthread_mutex_t lock;
    pthread_cond_t change;
    request_list running, waiting;
    bool is_shut;
};

struct request_limit *request_limit_open(void)
{
    struct request_limit *limit = memory_zeroed(1, sizeof *limit);
    pthread_condattr_t attributes;

    pthread_mutex_init(&limit->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&limit->change, &attributes);
    pthread_condattr_destroy(&attributes);
    return limit;
}

void request_limit_shut(struct request_limit *limit)
{
    pthread_mutex_lock(&limit->lock);
    limit->is_shut = true;
    pthread_cond_broadcast(&limit->change);
    pthread_mutex_unlock(&limit->lock);
}

void request_limit_close(struct request_limit *limit)
{
    pthread_cond_destroy(&limit->change);
    pthread_mutex_destroy(&limit->lock);
    free((void *)limit->running.items);
    free((void *)limit->waiting.items);
    free(limit);
}

static int count_requests(const request_list *list, const struct caller *caller)
{
    int count = 0;

    for (size_t i = 0; i < list->count; i++)
        count += list->items[i]->is_service == caller->is_service &&
                 strcmp(list->items[i]->name, caller->name) == 0;
    return count;
}

static void remove_request(request_list *list, const struct caller *caller)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == caller)
            list->items[i] = list->items[--list->count];
    }
}

static bool has_room(const struct request_limit *limit, const struct caller *caller)
{
    return count_requests(&limit->running, caller) < REQUEST_LIMIT_EACH_AT_ONCE &&
           limit->running.count < REQUEST_LIMIT_ALL_AT_ONCE;
}

bool request_limit_enter(struct request_limit *limit, const struct caller *caller)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += LONGEST_WAIT_S;
    pthread_mutex_lock(&limit->lock);

    bool may_wait = count_requests(&limit->waiting, caller) < REQUEST_LIMIT_EACH_WAITING;
    VECTOR_PUSH(&limit->waiting, caller);
    while (may_wait && !limit->is_shut && !has_room(limit, caller))
        may_wait = pthread_cond_timedwait(&limit->change, &limit->lock, &deadline) == 0;
    remove_request(&limit->waiting, caller);

    const bool is_admitted = !limit->is_shut && has_room(limit, caller);
    if (is_admitted)
        VECTOR_PUSH(&limit->running, caller);
    pthread_mutex_unlock(&limit->lock);
    return is_admitted;
}

void request_limit_leave(struct request_limit *limit, const struct caller *caller)
{
    pthread_mutex_lock(&limit->lock);
    remove_request(&limit->running, caller);
    pthread_cond_broadcast(&limit->change);
    pthread_mutex_unlock(&limit->lock);
}
