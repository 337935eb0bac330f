#include "query/serve/sockets.h"

#include <errno.h>
#include <grp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/number.h"

#define FLAGS (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void classify(struct listener *listener, const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET) {
        listener->port = ntohs(endpoint->v4.sin_port);
        listener->is_loopback = ntohl(endpoint->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
        listener->is_everywhere = endpoint->v4.sin_addr.s_addr == INADDR_ANY;
    } else {
        listener->port = ntohs(endpoint->v6.sin6_port);
        listener->is_loopback = IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
        listener->is_everywhere = IN6_IS_ADDR_UNSPECIFIED(&endpoint->v6.sin6_addr);
    }
}

static bool resolve(const char *host, const char *port, union endpoint *endpoint, socklen_t *length,
                    struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int64_t number;

    if (!number_parse(port, 0, &number) || number > UINT16_MAX)
        return error_set(error, "'%s' is not a port from 1 to 65535", port);

    const int fault = getaddrinfo(host, port, &hints, &found);
    if (fault != 0)
        return error_set(error, "cannot listen on %s: %s", host, gai_strerror(fault));
    *length = found->ai_addrlen;
    memcpy(endpoint, found->ai_addr, *length);
    freeaddrinfo(found);
    return true;
}

bool sockets_listen(struct listener *listener, const char *host, const char *port,
                    bool may_be_public, struct error *error)
{
    union endpoint endpoint = {0};
    socklen_t length = 0;

    if (!resolve(host, port, &endpoint, &length, error))
        return false;
    classify(listener, &endpoint);
    if (!listener->is_loopback && !may_be_public)
        return error_set(error,
                         "%s is not loopback, so it needs TLS; set [serve] certificate and "
                         "private_key in the config",
                         host);

    const int fd = socket(endpoint.any.sa_family, FLAGS, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &endpoint.any, length) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &endpoint.any, &length) != 0) {
        error_set(error, "cannot listen on port %s of %s: %s", port, host, strerror(errno));
        if (fd >= 0)
            close(fd);
        return false;
    }
    classify(listener, &endpoint);
    listener->fd = fd;
    return true;
}

static void remove_if_dead(const struct sockaddr_un *address)
{
    const int probe = socket(AF_UNIX, FLAGS, 0);
    struct stat status;

    if (probe < 0)
        return;
    if (lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

/* Nobody can connect before it listens, and by then it has its group and mode. */
int sockets_listen_privately(const char *path, const char *group, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct group *entry = *group != '\0' ? getgrnam(group) : NULL;

    if (*group != '\0' && entry == NULL) {
        error_set(error, "there is no group '%s' for the socket %s", group, path);
        return -1;
    }
    if (strlen(path) >= sizeof address.sun_path) {
        error_set(error, "the socket path %s is longer than %zu bytes", path,
                  sizeof address.sun_path - 1);
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    remove_if_dead(&address);

    const int fd = socket(AF_UNIX, FLAGS, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        error_set(error, "cannot listen on %s: %s", path, strerror(errno));
    else if (entry != NULL && chown(path, (uid_t)-1, entry->gr_gid) != 0)
        error_set(error, "cannot give %s to the group %s, which the server must be in: %s", path,
                  group, strerror(errno));
    else if (chmod(path, entry != NULL ? 0660 : 0600) != 0 || listen(fd, SOMAXCONN) != 0)
        error_set(error, "cannot open %s to the proxy: %s", path, strerror(errno));
    else
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}
