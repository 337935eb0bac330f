#include "collector/daemon/control/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/control/client.h"

#define ACCEPTS_PER_TURN 32
#define LISTEN_RETRY_MS (5 * SECOND_MS)
#define ACCEPT_RETRY_MS 100

struct listener {
    struct loop *loop;
    char *path;
    bool is_private;
    void (*accepted)(void *context, int fd);
    void *context;
    struct loop_watch watch;
    struct loop_timer retry;
    struct stat bound;
    bool logged_fault;
};

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755); /* bind reports what matters of a failure */
        *slash = '/';
    }
}

static bool remove_stale_socket(const char *path, struct error *error)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, "it exists and is not a socket");

    const int fd = client_connect(path, error);
    if (fd >= 0)
        close(fd);
    if (fd >= 0 || errno == EAGAIN)
        return error_set(error, "another collector listens there");
    if (errno != ECONNREFUSED)
        return false;
    return unlink(path) == 0 || error_set(error, "%s", strerror(errno));
}

static bool bind_to(const struct listener *listener, int fd, const struct sockaddr_un *address)
{
    const mode_t mask = umask(0);

    make_folders(listener->path);
    umask(listener->is_private ? 0177 : 0111);

    const bool bound = bind(fd, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(mask);
    return bound;
}

static bool start_listening(struct listener *listener, struct error *error)
{
    struct sockaddr_un address;

    if (!client_address(&address, listener->path, error) ||
        !remove_stale_socket(listener->path, error))
        return false;

    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind_to(listener, fd, &address) && listen(fd, SOMAXCONN) == 0 &&
        lstat(listener->path, &listener->bound) == 0) {
        listener->watch.fd = fd;
        return true;
    }
    error_set(error, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return false;
}

static void resume(void *context)
{
    struct listener *listener = context;
    struct error error;

    if (listener->watch.fd < 0 && !start_listening(listener, &error)) {
        if (!listener->logged_fault && !listener->is_private)
            log_say("cannot listen on %s: %s; no task is counted until that is mended, or "
                    "`control` in gridlog.conf names another socket",
                    listener->path, error.message);
        listener->logged_fault = !listener->is_private;
        loop_start_timer(listener->loop, &listener->retry, LISTEN_RETRY_MS);
        return;
    }
    if (listener->logged_fault)
        log_say("now listening on %s", listener->path);
    listener->logged_fault = false;
    if (!loop_add(listener->loop, &listener->watch, EPOLLIN))
        loop_start_timer(listener->loop, &listener->retry, ACCEPT_RETRY_MS);
}

/* False if it failed for want of descriptors or memory. */
static bool accept_some(struct listener *listener, int most)
{
    for (int i = 0; i < most; i++) {
        const int fd = accept4(listener->watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0)
            return errno == EAGAIN;
        listener->accepted(listener->context, fd);
    }
    return true;
}

static void on_ready(void *context, uint32_t events)
{
    struct listener *listener = context;

    (void)events;
    if (!accept_some(listener, ACCEPTS_PER_TURN)) {
        loop_remove(listener->loop, &listener->watch);
        loop_start_timer(listener->loop, &listener->retry, ACCEPT_RETRY_MS);
    }
}

struct listener *listener_open(struct loop *loop, const char *path, bool is_private,
                               void (*accepted)(void *context, int fd), void *context)
{
    struct listener *listener = memory_zeroed(1, sizeof *listener);

    *listener = (struct listener){
        .loop = loop,
        .path = memory_copy_text(path),
        .is_private = is_private,
        .accepted = accepted,
        .context = context,
        .watch = {.fd = -1, .ready = on_ready, .context = listener},
        .retry = {.expired = resume, .context = listener},
    };
    resume(listener);
    return listener;
}

const char *listener_path(const struct listener *listener)
{
    return listener->path;
}

void listener_close(struct listener *listener)
{
    struct stat status;

    loop_cancel_timer(listener->loop, &listener->retry);
    if (listener->watch.fd >= 0) {
        if (lstat(listener->path, &status) == 0 && status.st_dev == listener->bound.st_dev &&
            status.st_ino == listener->bound.st_ino)
            unlink(listener->path);
        accept_some(listener, SOMAXCONN);
        loop_remove(listener->loop, &listener->watch);
        close(listener->watch.fd);
    }
    free(listener->path);
    free(listener);
}
