#include "query/cli/watch/tunnel.h"

#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/subprocess.h"

#define EXIT_TIMEOUT_MS 3000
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
static _Noreturn void exec_ssh(const struct tunnel *tunnel)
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
    if (dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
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
    if (!check_name("ssh", tunnel->host, error) || !check_name("jump", tunnel->jump, error) ||
        !check_port_is_free(tunnel->local_port, error))
        return false;

    /* Orphans are adopted so that the second ssh, to a jump host, can be reaped too. */
    const pid_t pid = subprocess_fork(SUBPROCESS_ADOPT_ORPHANS | SUBPROCESS_TERM_WITH_PARENT |
                                      SUBPROCESS_RESET_SIGNALS);
    if (pid == 0)
        exec_ssh(tunnel);
    tunnel->pid = pid > 0 ? pid : 0;
    return pid > 0 || error_set(error, "cannot start ssh: %s", strerror(errno));
}

bool tunnel_check(struct tunnel *tunnel, struct error *error)
{
    if (tunnel->pid > 0 && !subprocess_reap(tunnel->pid, 0))
        return true;
    tunnel->pid = 0;
    return error_set(error, "the tunnel to %s has ended; ssh's own message, if any, is above",
                     tunnel->host);
}

void tunnel_close(struct tunnel *tunnel)
{
    if (tunnel->pid > 0)
        kill(tunnel->pid, SIGTERM);
    subprocess_reap(-1, EXIT_TIMEOUT_MS);
    if (tunnel->pid > 0 && !subprocess_reap(tunnel->pid, 0) && kill(tunnel->pid, SIGKILL) == 0)
        waitpid(tunnel->pid, NULL, 0);
}
