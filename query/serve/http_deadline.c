#include "query/serve/http_deadline.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "lib/base/memory.h"

struct http_connection {
    int socket;
    enum stage stage;
    int64_t deadline;
    bool is_cut;
};

struct http_deadline {
    pthread_mutex_t lock;
    size_t room;
    int64_t request_ms;
    VECTOR(struct http_connection *) all;
};

struct http_deadline *http_deadline_open(size_t room, int64_t request_ms)
{
    struct http_deadline *deadlines = memory_zeroed(1, sizeof *deadlines);

    pthread_mutex_init(&deadlines->lock, NULL);
    deadlines->room = room;
    deadlines->request_ms = request_ms;
    return deadlines;
}

void http_deadline_close(struct http_deadline *deadlines)
{
    pthread_mutex_destroy(&deadlines->lock);
    free((void *)deadlines->all.items);
    free(deadlines);
}

static void cut(struct http_connection *tracked)
{
    shutdown(tracked->socket, SHUT_RDWR);
    tracked->is_cut = true;
}

/* A connection that waits for a request is closed before one that is slow to take a reply. */
static void make_room(struct http_deadline *deadlines)
{
    struct http_connection *chosen = NULL;
    size_t open = 0;

    for (size_t i = 0; i < deadlines->all.count; i++) {
        struct http_connection *each = deadlines->all.items[i];

        open += !each->is_cut;
        if (!each->is_cut && each->stage != STAGE_WORKING &&
            (chosen == NULL || each->stage < chosen->stage ||
             (each->stage == chosen->stage && each->deadline < chosen->deadline)))
            chosen = each;
    }
    if (open >= deadlines->room && chosen != NULL)
        cut(chosen);
}

struct http_connection *http_deadline_join(struct http_deadline *deadlines, int socket)
{
    struct http_connection *tracked = memory_zeroed(1, sizeof *tracked);

    tracked->socket = socket;
    tracked->deadline = clock_steady_ms() + deadlines->request_ms;
    pthread_mutex_lock(&deadlines->lock);
    make_room(deadlines);
    VECTOR_PUSH(&deadlines->all, tracked);
    pthread_mutex_unlock(&deadlines->lock);
    return tracked;
}

void http_deadline_set_stage(struct http_deadline *deadlines, struct http_connection *tracked,
                             enum stage stage)
{
    pthread_mutex_lock(&deadlines->lock);
    tracked->stage = stage;
    tracked->deadline =
        clock_steady_ms() + (stage == STAGE_RECEIVING ? deadlines->request_ms : HTTP_SENDING_MS);
    pthread_mutex_unlock(&deadlines->lock);
}

void http_deadline_leave(struct http_deadline *deadlines, struct http_connection *tracked)
{
    pthread_mutex_lock(&deadlines->lock);
    for (size_t i = 0; i < deadlines->all.count; i++) {
        if (deadlines->all.items[i] == tracked)
            deadlines->all.items[i] = deadlines->all.items[--deadlines->all.count];
    }
    pthread_mutex_unlock(&deadlines->lock);
    free(tracked);
}

void http_deadline_sweep(struct http_deadline *deadlines)
{
    const int64_t now = clock_steady_ms();

    pthread_mutex_lock(&deadlines->lock);
    for (size_t i = 0; i < deadlines->all.count; i++) {
        struct http_connection *each = deadlines->all.items[i];

        if (!each->is_cut && each->stage != STAGE_WORKING && each->deadline <= now)
            cut(each);
    }
    pthread_mutex_unlock(&deadlines->lock);
}
