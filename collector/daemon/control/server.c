#include "collector/daemon/control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collector/daemon/control/listener.h"
#include "collector/daemon/control/rate_limit.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/control/client.h"

#define CONNECTIONS_MAX 4096
#define FILES_FOR_THE_REST 256
#define MESSAGES_PER_TURN 32
#define CONNECTIONS_PER_TURN 4
#define RATE_LIMIT_WAIT_MS 500

struct server {
    struct loop *loop;
    const struct server_handlers *handlers;
    void *context;
    struct listener *listener;
    struct listener *private_listener;
    struct users *users;
    TAILQ_HEAD(, connection) connections;
    size_t count;
    size_t most;
    bool is_stopping;
    struct log_pause refusal_pause;
    struct log_pause rate_limit_pause;
    struct loop_timer refill;
    bool awaits_refill;

    /*
     * Ordinary users' connections are in a separate epoll set, which the loop sees as one
     * descriptor. However many of them are ready, the clock and root wait for only a few.
     */
    struct loop_watch user_epoll;
};

static bool reply(int fd, const char *verb, const char *reason)
{
    struct packet packet;

    packet_begin(&packet, verb);
    packet_add_text(&packet, "reason", reason);
    return packet_send(&packet, fd);
}

static bool is_in_user_epoll(const struct connection *connection)
{
    return !connection->user->is_trusted && connection->server->user_epoll.fd >= 0;
}

static void pause_reading(struct connection *connection)
{
    if (connection->is_paused)
        return;
    if (is_in_user_epoll(connection))
        epoll_ctl(connection->server->user_epoll.fd, EPOLL_CTL_DEL, connection->watch.fd, NULL);
    else
        loop_remove(connection->server->loop, &connection->watch);
    connection->is_paused = true;
}

static bool start_reading(struct connection *connection)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};

    if (!is_in_user_epoll(connection))
        return loop_add(connection->server->loop, &connection->watch, EPOLLIN);
    return epoll_ctl(connection->server->user_epoll.fd, EPOLL_CTL_ADD, connection->watch.fd,
                     &event) == 0;
}

/* A publisher is trusted by the config, and limited only by the speed of the output. */
static bool is_rate_limited(const struct connection *connection)
{
    return !connection->user->is_trusted && !connection->is_publisher &&
           !connection->server->is_stopping;
}

/* If so, the connection is tried again in a while. */
static bool must_wait(const struct connection *connection)
{
    struct server *server = connection->server;

    if (!is_rate_limited(connection) || rate_limit_has_time(connection->user))
        return false;
    log_say_rarely(&server->rate_limit_pause,
                   "uid %u sends too much to the control socket, and must wait",
                   connection->user->uid);
    if (!server->awaits_refill)
        loop_start_timer(server->loop, &server->refill, RATE_LIMIT_WAIT_MS);
    server->awaits_refill = true;
    return true;
}

static void discard(struct connection *connection)
{
    pause_reading(connection);
    close(connection->watch.fd);
    users_release(connection->user);
    free(connection);
}

static void end_connection(struct connection *connection)
{
    struct server *server = connection->server;

    server->handlers->ended(server->context, connection);
    TAILQ_REMOVE(&server->connections, connection, link);
    server->count--;
    discard(connection);
}

/* False if the connection is to end, as it does for a client that leaves its replies unread. */
static bool answer(struct connection *connection, struct packet *packet)
{
    const struct server *server = connection->server;
    struct message message;
    struct error error;
    enum verdict verdict = VERDICT_REFUSED;

    if (message_parse(&message, packet, &error))
        verdict = server->handlers->take(server->context, connection, &message, &error);
    if (verdict == VERDICT_SILENT)
        return true;
    if (verdict == VERDICT_REFUSED) {
        reply(connection->watch.fd, VERB_REFUSED, error.message);
        return false;
    }
    return reply(connection->watch.fd, VERB_OK, NULL) && verdict == VERDICT_OK;
}

static void on_readable(void *context, uint32_t events)
{
    struct connection *connection = context;
    const struct server *server = connection->server;
    struct packet packet;

    (void)events;
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        if (!server->handlers->can_take(server->context, connection) || must_wait(connection)) {
            pause_reading(connection);
            return;
        }

        const bool received = packet_receive(&packet, connection->watch.fd);
        if (!received && errno == EAGAIN)
            return;

        const int64_t began = rate_limit_begin();
        const bool goes_on = received && answer(connection, &packet);
        if (is_rate_limited(connection))
            rate_limit_charge(connection->user, began);
        if (!goes_on) {
            end_connection(connection);
            return;
        }
    }
}

static void on_user_epoll(void *context, uint32_t events)
{
    const struct server *server = context;
    struct epoll_event ready;

    for (int i = 0;
         i < CONNECTIONS_PER_TURN && epoll_wait(server->user_epoll.fd, &ready, 1, 0) == 1; i++)
        on_readable(ready.data.ptr, events);
}

/* A new user's messages wait for the name, so that even the shortest task's lines carry it. */
static void resume_reading(struct connection *connection)
{
    if (!connection->is_paused || !connection->user->is_settled || must_wait(connection))
        return;
    if (start_reading(connection))
        connection->is_paused = false;
    else
        end_connection(connection);
}

void server_resume(struct server *server)
{
    struct connection *next;

    for (struct connection *each = server_next(server, NULL); each != NULL; each = next) {
        next = server_next(server, each);
        resume_reading(each);
    }
}

static void on_user_settled(void *context)
{
    server_resume(context);
}

static void on_refill(void *context)
{
    struct server *server = context;

    server->awaits_refill = false;
    server_resume(server);
}

static struct user *admit(struct server *server, int fd, struct error *error)
{
    struct ucred peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0) {
        error_set(error, "the kernel does not name the peer: %s", strerror(errno));
        return NULL;
    }

    struct user *user = users_acquire(server->users, peer.uid);
    if (rate_limit_has_room(user, server->count + 1, server->most, error))
        return user;
    users_release(user);
    return NULL;
}

static void on_accepted(void *context, int fd)
{
    struct server *server = context;
    struct error error;
    struct user *user = admit(server, fd, &error);

    if (user == NULL) {
        log_say_rarely(&server->refusal_pause, "refused a client of the control socket: %s",
                       error.message);
        reply(fd, VERB_REFUSED, error.message);
        close(fd);
        return;
    }

    struct connection *connection = memory_zeroed(1, sizeof *connection);
    *connection = (struct connection){
        .user = user,
        .server = server,
        .watch = {.fd = fd, .ready = on_readable, .context = connection},
        .is_paused = true,
    };
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    server->count++;
    resume_reading(connection);
}

static size_t affordable_connections(void)
{
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur >= CONNECTIONS_MAX + FILES_FOR_THE_REST)
        return CONNECTIONS_MAX;

    const int64_t most = (int64_t)files.rlim_cur;
    return (size_t)number_max(most - FILES_FOR_THE_REST, most / 2);
}

static void listen_at(struct server *server, const char *path)
{
    char *private = memory_printf("%s" CLIENT_PRIVATE_SUFFIX, path);

    server->private_listener = listener_open(server->loop, private, true, on_accepted, server);
    server->listener = listener_open(server->loop, path, false, on_accepted, server);
    free(private);
}

static void stop_listening(struct server *server)
{
    listener_close(server->private_listener);
    listener_close(server->listener);
}

/* Without the set, connections go into the loop itself. */
static void open_user_epoll(struct server *server)
{
    server->user_epoll = (struct loop_watch){
        .fd = epoll_create1(EPOLL_CLOEXEC), .ready = on_user_epoll, .context = server};
    if (server->user_epoll.fd >= 0 && !loop_add(server->loop, &server->user_epoll, EPOLLIN)) {
        close(server->user_epoll.fd);
        server->user_epoll.fd = -1;
    }
}

struct server *server_open(struct loop *loop, const char *path,
                           const struct server_handlers *handlers, void *context)
{
    struct server *server = memory_zeroed(1, sizeof *server);

    *server = (struct server){.loop = loop, .handlers = handlers, .context = context};
    TAILQ_INIT(&server->connections);
    server->most = affordable_connections();
    server->refill = (struct loop_timer){.expired = on_refill, .context = server};
    server->users = users_open(loop, on_user_settled, server);
    open_user_epoll(server);
    listen_at(server, path);
    return server;
}

void server_move(struct server *server, const char *path)
{
    if (strcmp(path, listener_path(server->listener)) == 0)
        return;
    stop_listening(server);
    listen_at(server, path);
}

struct connection *server_next(const struct server *server, const struct connection *previous)
{
    return previous == NULL ? TAILQ_FIRST(&server->connections) : TAILQ_NEXT(previous, link);
}

void server_stop(struct server *server)
{
    struct connection *next;

    server->is_stopping = true;
    stop_listening(server);
    for (struct connection *each = server_next(server, NULL); each != NULL; each = next) {
        next = server_next(server, each);
        on_readable(each, EPOLLIN);
    }
}

void server_close(struct server *server)
{
    struct connection *next;

    for (struct connection *each = server_next(server, NULL); each != NULL; each = next) {
        next = server_next(server, each);
        discard(each);
    }
    loop_cancel_timer(server->loop, &server->refill);
    if (server->user_epoll.fd >= 0) {
        loop_remove(server->loop, &server->user_epoll);
        close(server->user_epoll.fd);
    }
    users_close(server->users);
    free(server);
}
