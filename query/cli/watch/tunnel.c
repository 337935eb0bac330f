#include "query/cli/watch/tunnel.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"

#define FAREWELL_MS (3 * SECOND_MS)
#define CANNOT_RUN 127

/* Else what already listens there, such as this machine's own stream, would pass for the host's. */
static bool check_port_is_free(int port, struct error *error)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_free =
        (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(fd, (const struct sockaddr *)&address, sizeof address) == 0) ||
        error_set(error,
                  "cannot use port %d of 127.0.0.1 for the tunnel: %s; choose another --local-port",
                  port, strerror(errno));

    if (fd >= 0)
        close(fd);
    return is_free;
}

/* With a shared connection, the forwarding would outlive this ssh. */
static void become_ssh(const struct tunnel *tunnel, pid_t parent)
{
    char forward[64];
    const char *words[16] = {"ssh",
                             "-nNT",
                             "-oExitOnForwardFailure=yes",
                             "-oControlPath=none",
                             "-oServerAliveInterval=15",
                             "-L",
                             forward};
    size_t count = 7;

    snprintf(forward, sizeof forward, "127.0.0.1:%d:127.0.0.1:%d", tunnel->local_port,
             tunnel->remote_port);
    if (tunnel->config != NULL) {
        words[count++] = "-F";
        words[count++] = tunnel->config;
    }
    if (tunnel->jump != NULL) {
        words[count++] = "-J";
        words[count++] = tunnel->jump;
    }
    words[count++] = "--";
    words[count] = tunnel->host;
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvp(words[0], (char *const *)words);
    log_say("cannot run ssh: %s", strerror(errno));
    _exit(CANNOT_RUN);
}

/* ssh puts a jump host into a command for the shell. */
static bool check_name(const char *flag, const char *name, struct error *error)
{
    const char *const allowed =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:,[]/+";

    return name == NULL || (*name != '\0' && *name != '-' && name[strspn(name, allowed)] == '\0') ||
           error_set(error, "--%s: '%s' is not a host like user@centre", flag, name);
}

bool tunnel_open(struct tunnel *tunnel, struct error *error)
{
    const pid_t parent = getpid();

    if (!check_name("ssh", tunnel->host, error) || !check_name("jump", tunnel->jump, error) ||
        !check_port_is_free(tunnel->local_port, error))
        return false;

    /* So that the ssh to a jump host, which the first one starts, can be waited for too. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const pid_t pid = fork();
    if (pid == 0)
        become_ssh(tunnel, parent);
    tunnel->pid = pid > 0 ? pid : 0;
    return pid > 0 || error_set(error, "cannot start ssh: %s", strerror(errno));
}

bool tunnel_check(struct tunnel *tunnel, struct error *error)
{
    int status = 0;

    if (tunnel->pid > 0 && waitpid(tunnel->pid, &status, WNOHANG) == 0)
        return true;
    tunnel->pid = 0;
    return error_set(error, "the tunnel to %s has ended; ssh's own message, if any, is above",
                     tunnel->host);
}

void tunnel_close(struct tunnel *tunnel)
{
    const int64_t deadline = clock_steady_ms() + FAREWELL_MS;

    if (tunnel->pid > 0)
        kill(tunnel->pid, SIGTERM);
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_steady_ms() < deadline;) {
        if (ended == tunnel->pid)
            tunnel->pid = 0;
        if (ended == 0)
            usleep(10000);
    }
    if (tunnel->pid > 0 && kill(tunnel->pid, SIGKILL) == 0)
        waitpid(tunnel->pid, NULL, 0);
}
