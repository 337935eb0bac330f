/* gridlog token: gets a token or login link, at the centre or from the server, and prints it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "query/api/access/grant.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

static const struct table_column service_columns[] = {
    {"name", "SERVICE", LOOK_TEXT},    {"role", "ROLE", LOOK_TEXT},
    {"cluster", "CLUSTER", LOOK_TEXT}, {"made_by", "MADE-BY", LOOK_TEXT},
    {"made", "MADE", LOOK_TIME},       {"expires", "EXPIRES", LOOK_TIME},
};

static const struct table_column token_columns[] = {
    {.key = "name"}, {.key = "expires"}, {.key = "token"}, {.key = "link"}, {.key = "revoked"}};

static json_object *run(struct invocation *invocation, struct error *error)
{
    const struct config *config = &invocation->config;
    const char *folder = config->serve.keys;
    struct keys keys;

    if (invocation->server != NULL)
        return command_ask_server(invocation, &api_token, "POST", error);
    if (access(folder, R_OK | X_OK) != 0) {
        error_set_as(error, ERROR_FORBIDDEN,
                     "you cannot read the server's key in %s; name the server with --server",
                     folder);
        return NULL;
    }
    if (!keys_open(&keys, folder, error))
        return NULL;

    char *url = keys_read(&keys, KEYS_URL_FILE);
    struct caller caller = {0};
    json_object *reply = NULL;

    if (url == NULL)
        error_set(error,
                  "no server has used %s yet; start 'gridlog serve', or name one with --server",
                  folder);
    else if (caller_as_uid(&caller, config, geteuid(), PROOF_LOCAL, error))
        reply = grant_answer(&(struct token_issuer){config, &keys, &caller, url},
                             &invocation->request, error);
    caller_free(&caller);
    free(url);
    keys_close(&keys);
    return reply;
}

static void print_member(const char *before, json_object *reply, const char *key, const char *after)
{
    char *shown = format_escape(text_or_empty(reply_get_text(reply, key)));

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
        table_print_object(format, reply, token_columns, COUNT_OF(token_columns));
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
    .read = &api_token,
    .settings = "serve access",
    .run = run,
    .show = show,
};
