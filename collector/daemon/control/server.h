/* The control socket's connections: who is on each, how many there may be, and their messages. */
#ifndef GRIDLOG_COLLECTOR_DAEMON_CONTROL_SERVER_H
#define GRIDLOG_COLLECTOR_DAEMON_CONTROL_SERVER_H

#include "collector/daemon/control/users.h"
#include "lib/control/message.h"

struct server;

struct connection {
    struct user *user;

    /* The handlers' own; zero at first. */
    struct wrapped_task *task;
    bool is_publisher;

    /* The server's own. */
    struct server *server;
    struct loop_watch watch;
    bool is_paused;
    TAILQ_ENTRY(connection) link;
};

enum verdict {
    VERDICT_SILENT, /* no reply */
    VERDICT_OK,
    VERDICT_LAST_OK, /* and the connection ends */
    VERDICT_REFUSED, /* with the error as the reason, and the connection ends */
};

struct server_handlers {
    /* While this is false, messages stay in the socket; see server_resume. */
    bool (*can_take)(void *context, const struct connection *connection);
    enum verdict (*take)(void *context, struct connection *connection,
                         const struct message *message, struct error *error);
    void (*ended)(void *context, struct connection *connection);
};

/* It borrows loop and handlers. The limit on open files decides how many clients it takes. */
struct server *server_open(struct loop *loop, const char *path,
                           const struct server_handlers *handlers, void *context);

/* Listens at this path from now on. Connections are kept. */
void server_move(struct server *server, const char *path);

/* Tries the paused connections again. */
void server_resume(struct server *server);

/* The connections, oldest first: pass NULL for the first. NULL after the last. */
struct connection *server_next(const struct server *server, const struct connection *previous);

/* Stops listening, and takes the messages that have already come. */
void server_stop(struct server *server);

/* After server_stop. It calls no handler. */
void server_close(struct server *server);

#endif
