#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "query/api/access/grant.h"
#include "query/cli/remote.h"
#include "query/cli/table.h"
#include "query/serve/serve.h"

static const struct flag flags[] = {
    {.name = "expires", .value = "DURATION", .help = "how long it lasts; a user's 12h by default"},
    {.name = "user", .value = "NAME", .help = "at the centre: make it for this user"},
    {.name = "service", .value = "NAME", .help = "make one that can be revoked, for a service"},
    {.name = "role", .value = "ROLE", .help = "the service's: summary, administrator or operator"},
    {.name = "list", .help = "list the services"},
    {.name = "revoke", .value = "NAME", .help = "end this service's token"},
    {0},
};

static const struct sheet_column service_columns[] = {
    {"name", "SERVICE", LOOK_TEXT},    {"role", "ROLE", LOOK_TEXT},
    {"cluster", "CLUSTER", LOOK_TEXT}, {"made_by", "MADE-BY", LOOK_TEXT},
    {"made", "MADE", LOOK_TIME},       {"expires", "EXPIRES", LOOK_TIME},
};

static const struct sheet_column token_columns[] = {
    {.key = "name"}, {.key = "expires"}, {.key = "token"}, {.key = "link"}, {.key = "revoked"}};

static json_object *grant_here(const struct invocation *invocation, const struct keys *keys,
                               struct error *error)
{
    const struct config *config = &invocation->config;
    char *url = keys_read(keys, SERVE_URL_FILE);
    json_object *reply = NULL;
    struct caller caller;

    if (url == NULL)
        error_set(error,
                  "no server has used %s yet; start 'gridlog serve', or name one with --server",
                  keys->path);
    else if (caller_as_uid(&caller, config, geteuid(), PROOF_LOCAL, error))
        reply = grant_answer(&(struct granting){config, keys, &caller, url}, &invocation->request,
                             error);
    if (url != NULL)
        caller_free(&caller);
    free(url);
    return reply;
}

static json_object *run(struct invocation *invocation, struct error *error)
{
    const char *folder = invocation->config.serve.keys;
    struct keys keys;

    if (invocation->server != NULL)
        return remote_ask(invocation, "POST", error);
    if (access(folder, R_OK | X_OK) != 0) {
        error_set(error, "you cannot read the server's key in %s; name the server with --server",
                  folder);
        return NULL;
    }
    if (!keys_open(&keys, folder, error))
        return NULL;

    json_object *reply = grant_here(invocation, &keys, error);
    keys_close(&keys);
    return reply;
}

static void print_member(const char *before, json_object *reply, const char *key, const char *after)
{
    const char *text = text_or_empty(reply_get_text(reply, key));
    const size_t size = TEXT_ESCAPED_SIZE(strlen(text));
    char *shown = memory_zeroed(size, 1);

    text_escape(shown, size, text, TEXT_FOR_TERMINAL);
    printf("%s%s%s", before, shown, after);
    free(shown);
}

static void show(json_object *reply, enum format format)
{
    json_object *services = reply_get(reply, "services");

    if (services != NULL && format == FORMAT_TABLE && reply_length(services) == 0) {
        puts("No service has a token.");
    } else if (services != NULL) {
        table_print_objects(format, services, service_columns, COUNT_OF(service_columns));
    } else if (format == FORMAT_CSV) {
        struct table *sheet = table_open(format);

        table_add_columns(sheet, token_columns, COUNT_OF(token_columns));
        table_put_members(sheet, reply, token_columns, COUNT_OF(token_columns));
        table_close(sheet);
    } else if (reply_get(reply, "revoked") != NULL) {
        print_member("The token of ", reply, "revoked", " is revoked.\n");
    } else {
        print_member("Whoever has this reads as ", reply, "name", ", until ");
        print_member(reply_get(reply, "expires") != NULL ? "" : "it is revoked", reply, "expires",
                     ".\n");
        print_member("In a browser, once:\n    ", reply, "link", "\n");
        print_member("For gridlog --server:\n    export GRIDLOG_TOKEN='", reply, "token", "'\n");
    }
}

const struct command command_token = {
    .name = "token",
    .summary = "A login link for the dashboard, or a token for a service",
    .flags = flags,
    .asks_server = true,
    .run = run,
    .show = show,
};
