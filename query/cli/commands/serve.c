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
    return serve(invocation, error) ? reply_new() : NULL;
#else
    (void)invocation;
    error_set(error, "this gridlog was built without libmicrohttpd, which serve needs");
    return NULL;
#endif
}

static void show(json_object *reply, enum format format)
{
    (void)reply;
    (void)format;
}

const struct command command_serve = {
    .name = "serve",
    .summary = "Serve the API, the dashboard and the live stream",
    .flags = flags,
    .run = run,
    .show = show,
};
