/* gridlog serve: its flags, and starting the server. */
#include "query/cli/command.h"
#include "query/serve/serve.h"

static const struct flag flags[] = {
    {.name = "listen", .value = "HOST:PORT", .help = "the address; 127.0.0.1:9080"},
    {.name = "port", .value = "PORT", .help = "another port at that address; 0 for a free one"},
    {.name = "stream-port", .value = "PORT", .help = "of the live stream: 9000, 0 or off"},
    {.name = "web", .value = "DIR", .help = "the dashboard's files"},
    {0},
};

static json_object *run(struct invocation *invocation, struct error *error)
{
#ifdef WITH_SERVE
    static const char *const keys[][2] = {
        {"listen", "listen"}, {"stream-port", "stream_port"}, {"web", "web"}};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = request_text(&invocation->request, keys[i][0]);

        if (value != NULL && !config_set(&invocation->config, "serve", keys[i][1], value, error)) {
            request_blame(keys[i][0], error);
            return NULL;
        }
    }
    return serve(&invocation->request, error) ? reply_new() : NULL;
#else
    (void)invocation;
    error_set(error, "this gridlog was built without libmicrohttpd, which serve needs");
    return NULL;
#endif
}

const struct command command_serve = {
    .name = "serve",
    .summary = "Serve the API, the dashboard and the live stream",
    .flags = flags,
    .settings = "serve access findings report tls store.archive",
    .run = run,
};
