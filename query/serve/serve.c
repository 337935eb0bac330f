#include "query/serve/serve.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/address.h"
#include "lib/base/descriptors.h"
#include "lib/base/signals.h"
#include "query/serve/http.h"
#include "query/serve/http_deadline.h"
#include "query/serve/sockets.h"
#include "query/serve/stream.h"

#define MOST_CONNECTIONS 512
#define SWEEP_MS 200

/* Descriptors for its socket, a served file or a worker, and a socket that is being closed. */
#define FILES_PER_CONNECTION 6

struct server {
    struct site site;
    struct http_listener http[2];
    struct stream *stream;
    struct listener stream_listener;
    size_t files, connections;
    char *certificate, *key;
};

/* A program that has its Makefile beside it is in its build tree. */
static char *find_web(const struct config *config)
{
    char program[PATH_MAX] = "";

    if (*config->serve.web != '\0')
        return memory_copy_text(config->serve.web);
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        *strrchr(program, '/') = '\0';

        char *makefile = memory_printf("%s/Makefile", program);
        const bool is_built_here = access(makefile, F_OK) == 0;
        free(makefile);
        if (is_built_here)
            return memory_printf("%s/web", program);
    }
    return memory_copy_text(PKGDATADIR "/web");
}

static bool read_pem(const char *path, char **text, struct error *error)
{
    FILE *file = fopen(path, "re");
    size_t size = 0;

    if (file == NULL)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));

    const bool is_read = getdelim(text, &size, '\0', file) > 0;
    fclose(file);
    return is_read || error_set(error, "%s holds no certificate or key", path);
}

static bool read_tls(struct server *server, const struct serve_config *config, struct error *error)
{
    if ((*config->certificate == '\0') != (*config->private_key == '\0'))
        return error_set(error, "TLS needs both [serve] certificate and private_key in the config");
    return *config->certificate == '\0' ||
           (read_pem(config->certificate, &server->certificate, error) &&
            read_pem(config->private_key, &server->key, error));
}

static bool name_urls(struct server *server, const struct config *config, const char *host,
                      const struct listener *listener, struct error *error)
{
    const char *scheme = server->certificate != NULL ? "https" : "http";
    const char *given = config->serve.url;
    char **url = server->site.urls;
    char machine[HOST_NAME_MAX + 1] = "";
    size_t length = strlen(given);

    if (length > 0 && strncmp(given, "https://", strlen("https://")) != 0 &&
        strncmp(given, "http://", strlen("http://")) != 0) {
        error_set(error, "'%s' is not a URL like https://centre:9080", given);
        return config_blame(config, "serve", "url", error);
    }
    while (length > 0 && given[length - 1] == '/')
        length--;
    if (length > 0)
        *url++ = memory_printf("%.*s", (int)length, given);
    if (listener->is_everywhere && gethostname(machine, sizeof machine - 1) == 0)
        host = machine;
    *url++ = strchr(host, ':') != NULL ? memory_printf("%s://[%s]:%d", scheme, host, listener->port)
                                       : memory_printf("%s://%s:%d", scheme, host, listener->port);
    if (listener->is_loopback || listener->is_everywhere)
        *url = memory_printf("%s://localhost:%d", scheme, listener->port);
    return true;
}

static bool open_http(struct server *server, struct error *error)
{
    const struct config *config = server->site.config;
    const char *port = request_text(server->site.defaults, "port");
    struct http_listener *http = server->http;
    struct listener listener;
    struct address address;

    if (!address_parse(&address, config->serve.listen, error))
        return config_blame(config, "serve", "listen", error);
    if (!read_tls(server, &config->serve, error) ||
        !sockets_listen(&listener, address.host, port != NULL ? port : address.port,
                        server->certificate != NULL, error) ||
        !name_urls(server, config, address.host, &listener, error))
        return false;
    http[0] = (struct http_listener){.site = &server->site,
                                     .socket = listener.fd,
                                     .certificate = server->certificate,
                                     .key = server->key,
                                     .most_connections = 2 * (unsigned)server->connections};
    if (*config->serve.proxy_socket != '\0') {
        http[1] = (struct http_listener){
            .site = &server->site,
            .socket = sockets_listen_privately(config->serve.proxy_socket,
                                               config->serve.proxy_group, error),
            .is_for_proxy = true,
            .most_connections = http[0].most_connections};
        if (http[1].socket < 0 || !http_start(&http[1], error))
            return false;
    }
    return http_start(&http[0], error);
}

static bool open_stream(struct server *server, struct error *error)
{
    const char *port = server->site.config->serve.stream_port;

    if (strcasecmp(port, "off") == 0)
        return true;
    if (!sockets_listen(&server->stream_listener, "127.0.0.1", port, false, error))
        return error_wrap(error, "the live stream, which --stream-port moves or turns off");
    server->stream =
        stream_start(server->stream_listener.fd, server->site.defaults->db,
                     server->files - server->connections * FILES_PER_CONNECTION, error);
    return server->stream != NULL;
}

static void announce(const struct server *server)
{
    if (server->stream != NULL)
        printf("The live stream is on 127.0.0.1:%d.\n", server->stream_listener.port);
    printf("Serving %s; 'gridlog token' prints a link that logs you in.\n", server->site.urls[0]);
    fflush(stdout);
}

static void shut_down(struct server *server)
{
    struct site *site = &server->site;

    request_limit_shut(site->limit);
    for (size_t i = 0; i < COUNT_OF(server->http); i++)
        http_stop(&server->http[i]);
    if (server->http[1].daemon != NULL)
        unlink(site->config->serve.proxy_socket);
    if (server->stream != NULL)
        stream_stop(server->stream);
    request_limit_close(site->limit);
    http_deadline_close(site->deadlines);
    fork_server_stop(&site->fork_server);
    keys_close(&site->keys);
    for (char **url = site->urls; *url != NULL; url++)
        free(*url);
    free(site->web);
    free(server->certificate);
    free(server->key);
}

bool serve(const struct request *request, struct error *error)
{
    const struct config *config = request->centre;
    struct server server = {.site = {.defaults = request, .config = config},
                            .files = descriptors_raise_limit()};
    struct site *site = &server.site;

    if (*config->serve.web != '\0' && access(config->serve.web, X_OK) != 0)
        return error_set(error, "cannot use the dashboard's folder %s: %s", config->serve.web,
                         strerror(errno));
    if (!caller_check_config(config, error))
        return false;

    struct store *store = store_open(request->db, STORE_READ, error);
    if (store != NULL)
        caller_log_unlisted_clusters(config, store);
    store_close(store);
    if (store == NULL ||
        !fork_server_start(&site->fork_server, config->serve.request_memory_bytes, error))
        return false;
    if (!keys_open(&site->keys, config->serve.keys, error)) {
        fork_server_stop(&site->fork_server);
        return false;
    }
    server.connections =
        (size_t)number_min(MOST_CONNECTIONS, (int64_t)server.files / 2 / FILES_PER_CONNECTION);
    site->web = find_web(config);
    site->limit = request_limit_open();
    site->deadlines = http_deadline_open(server.connections, config->serve.request_timeout_ms);
    signals_catch();

    bool is_open = open_stream(&server, error) && open_http(&server, error) &&
                   keys_write(&site->keys, KEYS_URL_FILE, site->urls[0], true, error);
    if (is_open)
        announce(&server);
    while (is_open && signals_sleep(SWEEP_MS)) {
        http_deadline_sweep(site->deadlines);
        is_open = fork_server_check(&site->fork_server, error);
    }
    shut_down(&server);
    return is_open;
}
