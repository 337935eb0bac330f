#include "query/serve/stream.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/number.h"

/* Frames come less often if building them takes over a fifth of the time, or they are large. */
#define INTERVAL_PER_BUILD 5
#define BYTES_PER_MS 4000

/* What the kernel holds for one client, and what the frames of all slow clients may add up to. */
#define SEND_BUFFER_BYTES (128 << 10)
#define MOST_HELD_BYTES (64 << 20)

/* A client's input is discarded at a limited rate: this much, then a pause. */
#define DISCARD_BYTES (128 << 10)
#define DISCARD_PAUSE_MS 100

enum { POLL_LISTENER, POLL_FRAME_READY, POLL_CLIENTS };

/* Shared by the clients that are being sent it. */
struct frame {
    char *text;
    size_t length;
    int64_t number;
    int64_t next_due;
    size_t references;
};

struct client {
    int socket; /* -1 once it has gone */
    struct frame *sending;
    size_t sent;
    int64_t last; /* the number of the last frame that it began */
    int64_t read_paused_until;
};

struct stream {
    int listener;
    const char *db;
    int64_t began;
    size_t most_clients;
    pthread_t builder, sender;

    /* Shared by the two threads. Each eventfd wakes one of them. */
    _Atomic(struct frame *) pending;
    atomic_bool is_wanted, is_stopping;
    int frame_ready, demand;

    /* The sender's own. */
    struct frame *newest; /* with no client, it is kept only until the next would be due */
    size_t held_bytes;
    VECTOR(struct client) clients;
    VECTOR(struct pollfd) polls;
    int64_t accept_paused_until;
};

static void free_frame(struct frame *frame)
{
    if (frame != NULL)
        free(frame->text);
    free(frame);
}

static void wait_for(int descriptor, int64_t ms)
{
    eventfd_t count;

    if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, (int)ms) > 0)
        eventfd_read(descriptor, &count);
}

static void *build_frames(void *context)
{
    struct stream *stream = context;
    struct log_pause pause = {0};
    int64_t due = 0, number = 0;

    while (!stream->is_stopping) {
        const int64_t now = clock_steady_ms();
        struct error error;

        if (!stream->is_wanted || now < due) {
            wait_for(stream->demand, stream->is_wanted ? due - now : -1);
            continue;
        }

        struct frame *frame = memory_zeroed(1, sizeof *frame);
        frame->number = ++number;
        if (frame_build(&frame->text, &frame->length, stream->db, now - stream->began, &error))
            pause = (struct log_pause){0};
        else
            log_say_rarely(&pause, "the live stream has no figures: %s", error.message);
        due =
            now + number_max(number_max(SECOND_MS, INTERVAL_PER_BUILD * (clock_steady_ms() - now)),
                             (int64_t)frame->length / BYTES_PER_MS);
        frame->next_due = due;
        free_frame(atomic_exchange(&stream->pending, frame));
        eventfd_write(stream->frame_ready, 1);
    }
    return NULL;
}

static void release_frame(struct stream *stream, struct frame **frame)
{
    if (*frame != NULL && --(*frame)->references == 0) {
        stream->held_bytes -= (*frame)->length;
        free_frame(*frame);
    }
    *frame = NULL;
}

static void drop(struct stream *stream, struct client *client)
{
    release_frame(stream, &client->sending);
    close(client->socket);
    client->socket = -1;
}

/* Finishes the frame that it has begun, and then skips to the newest. */
static void send_to(struct stream *stream, struct client *client)
{
    while (client->socket >= 0) {
        if (client->sending == NULL) {
            if (stream->newest == NULL || stream->newest->number == client->last)
                return;
            client->sending = stream->newest;
            client->sending->references++;
            client->last = client->sending->number;
            client->sent = 0;
        }

        const struct frame *frame = client->sending;
        const ssize_t sent = send(client->socket, frame->text + client->sent,
                                  frame->length - client->sent, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            drop(stream, client);
        if (sent < 0 || (client->sent += (size_t)sent) < frame->length)
            return;
        release_frame(stream, &client->sending);
    }
}

static void discard_input(struct stream *stream, struct client *client, int64_t now)
{
    char ignored[DISCARD_BYTES];
    const ssize_t count = recv(client->socket, ignored, sizeof ignored, 0);

    if (count < 0 && errno != EAGAIN && errno != EINTR)
        drop(stream, client);
    client->read_paused_until = count == 0 ? INT64_MAX : now + DISCARD_PAUSE_MS;
}

static void drop_the_slowest(struct stream *stream)
{
    while (stream->held_bytes > MOST_HELD_BYTES + 2 * stream->newest->length) {
        struct client *slowest = NULL;

        for (size_t i = 0; i < stream->clients.count; i++) {
            struct client *client = &stream->clients.items[i];

            if (client->sending != NULL && (slowest == NULL || client->last < slowest->last))
                slowest = client;
        }
        if (slowest == NULL)
            return;
        drop(stream, slowest);
    }
}

static void take_new_frame(struct stream *stream)
{
    eventfd_t count;

    eventfd_read(stream->frame_ready, &count);

    struct frame *frame = atomic_exchange(&stream->pending, NULL);
    if (frame == NULL)
        return;
    release_frame(stream, &stream->newest);
    stream->newest = frame;
    frame->references = 1;
    stream->held_bytes += frame->length;
    drop_the_slowest(stream);
}

static void accept_clients(struct stream *stream, int64_t now)
{
    if (stream->clients.count == 0 && stream->newest != NULL && now >= stream->newest->next_due)
        release_frame(stream, &stream->newest);
    for (int i = 0; i < SOMAXCONN; i++) {
        const int socket = accept4(stream->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (socket < 0) {
            stream->accept_paused_until = errno == EAGAIN ? 0 : now + DISCARD_PAUSE_MS;
            return;
        }
        if (stream->clients.count >= stream->most_clients) {
            close(socket);
            continue;
        }
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
        VECTOR_PUSH(&stream->clients, (struct client){.socket = socket});
    }
}

static void poll_sockets(struct stream *stream, int64_t now)
{
    bool is_pausing = stream->accept_paused_until > now;

    stream->polls.count = 0;
    VECTOR_PUSH(&stream->polls,
                (struct pollfd){.fd = stream->listener, .events = is_pausing ? 0 : POLLIN});
    VECTOR_PUSH(&stream->polls, (struct pollfd){.fd = stream->frame_ready, .events = POLLIN});
    for (size_t i = 0; i < stream->clients.count; i++) {
        const struct client *client = &stream->clients.items[i];
        const int events = (client->read_paused_until <= now ? POLLIN : 0) |
                           (client->sending != NULL ? POLLOUT : 0);

        is_pausing |= client->read_paused_until > now && client->read_paused_until != INT64_MAX;
        VECTOR_PUSH(&stream->polls, (struct pollfd){.fd = client->socket, .events = (short)events});
    }
    poll(stream->polls.items, stream->polls.count, is_pausing ? DISCARD_PAUSE_MS : -1);
}

static void serve_clients(struct stream *stream, int64_t now)
{
    size_t kept = 0;

    for (size_t i = 0; i < stream->clients.count; i++) {
        struct client *client = &stream->clients.items[i];
        const size_t slot = POLL_CLIENTS + i;
        const int events = slot < stream->polls.count ? stream->polls.items[slot].revents : 0;

        if (client->socket >= 0 && (events & (POLLERR | POLLHUP)) != 0)
            drop(stream, client);
        if (client->socket >= 0 && (events & POLLIN) != 0)
            discard_input(stream, client, now);
        if (client->sending == NULL || (events & POLLOUT) != 0)
            send_to(stream, client);
        if (client->socket >= 0)
            stream->clients.items[kept++] = *client;
    }
    stream->clients.count = kept;
    if (atomic_exchange(&stream->is_wanted, kept > 0) != (kept > 0))
        eventfd_write(stream->demand, 1);
}

static void *send_frames(void *context)
{
    struct stream *stream = context;

    while (!stream->is_stopping) {
        poll_sockets(stream, clock_steady_ms());
        if (stream->polls.items[POLL_FRAME_READY].revents != 0)
            take_new_frame(stream);
        if (stream->polls.items[POLL_LISTENER].revents != 0)
            accept_clients(stream, clock_steady_ms());
        serve_clients(stream, clock_steady_ms());
    }
    return NULL;
}

static void release(struct stream *stream)
{
    for (size_t i = 0; i < stream->clients.count; i++)
        drop(stream, &stream->clients.items[i]);
    release_frame(stream, &stream->newest);
    free_frame(stream->pending);
    close(stream->listener);
    close(stream->frame_ready);
    close(stream->demand);
    free(stream->clients.items);
    free(stream->polls.items);
    free(stream);
}

static void end_thread(struct stream *stream, pthread_t thread, int descriptor)
{
    stream->is_stopping = true;
    eventfd_write(descriptor, 1);
    pthread_join(thread, NULL);
}

struct stream *stream_start(int listener, const char *db, size_t most_clients, struct error *error)
{
    struct stream *stream = memory_zeroed(1, sizeof *stream);

    stream->listener = listener;
    stream->db = db;
    stream->began = clock_steady_ms();
    stream->most_clients = most_clients;
    stream->frame_ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    stream->demand = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    int fault = stream->frame_ready < 0 || stream->demand < 0
                    ? errno
                    : pthread_create(&stream->builder, NULL, build_frames, stream);
    if (fault == 0) {
        fault = pthread_create(&stream->sender, NULL, send_frames, stream);
        if (fault == 0)
            return stream;
        end_thread(stream, stream->builder, stream->demand);
    }
    error_set(error, "cannot start the live stream: %s", strerror(fault));
    release(stream);
    return NULL;
}

void stream_stop(struct stream *stream)
{
    end_thread(stream, stream->sender, stream->frame_ready);
    end_thread(stream, stream->builder, stream->demand);
    release(stream);
}
