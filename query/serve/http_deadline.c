#include "query/serve/http_deadline.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"

#define SENDING_MS (2 * MINUTE_MS)

struct watched {
    int socket;
    enum stage stage;
    int64_t deadline;
    bool is_cut;
};

struct http_deadline {
    pthread_mutex_t lock;
    size_t room;
    int64_t request_ms;
    VECTOR(struct watched *) all;
};

struct http_deadline *http_deadline_open(size_t room, int64_t request_ms)
{
    struct http_deadline *patience = memory_zeroed(1, sizeof *patience);

    pthread_mutex_init(&patience->lock, NULL);
    patience->room = room;
    patience->request_ms = request_ms;
    return patience;
}

void http_deadline_close(struct http_deadline *patience)
{
    pthread_mutex_destroy(&patience->lock);
    free((void *)patience->all.items);
    free(patience);
}

static void cut(struct watched *watched)
{
    shutdown(watched->socket, SHUT_RDWR);
    watched->is_cut = true;
}

/* Those that wait for a request go before those that are slow to take a reply. */
static void make_room(struct http_deadline *patience)
{
    struct watched *chosen = NULL;
    size_t open = 0;

    for (size_t i = 0; i < patience->all.count; i++) {
        struct watched *each = patience->all.items[i];

        open += !each->is_cut;
        if (!each->is_cut && each->stage != STAGE_WORKING &&
            (chosen == NULL || each->stage < chosen->stage ||
             (each->stage == chosen->stage && each->deadline < chosen->deadline)))
            chosen = each;
    }
    if (open >= patience->room && chosen != NULL)
        cut(chosen);
}

struct watched *http_deadline_join(struct http_deadline *patience, int socket)
{
    struct watched *watched = memory_zeroed(1, sizeof *watched);

    watched->socket = socket;
    watched->deadline = clock_steady_ms() + patience->request_ms;
    pthread_mutex_lock(&patience->lock);
    make_room(patience);
    VECTOR_PUSH(&patience->all, watched);
    pthread_mutex_unlock(&patience->lock);
    return watched;
}

void http_deadline_set_stage(struct http_deadline *patience, struct watched *watched,
                             enum stage stage)
{
    pthread_mutex_lock(&patience->lock);
    watched->stage = stage;
    watched->deadline =
        clock_steady_ms() + (stage == STAGE_RECEIVING ? patience->request_ms : SENDING_MS);
    pthread_mutex_unlock(&patience->lock);
}

void http_deadline_leave(struct http_deadline *patience, struct watched *watched)
{
    pthread_mutex_lock(&patience->lock);
    for (size_t i = 0; i < patience->all.count; i++) {
        if (patience->all.items[i] == watched)
            patience->all.items[i] = patience->all.items[--patience->all.count];
    }
    pthread_mutex_unlock(&patience->lock);
    free(watched);
}

void http_deadline_sweep(struct http_deadline *patience)
{
    const int64_t now = clock_steady_ms();

    pthread_mutex_lock(&patience->lock);
    for (size_t i = 0; i < patience->all.count; i++) {
        struct watched *each = patience->all.items[i];

        if (!each->is_cut && each->stage != STAGE_WORKING && each->deadline <= now)
            cut(each);
    }
    pthread_mutex_unlock(&patience->lock);
}
