/* gridlog digest: turns a user's weekly digest off or on, at the centre or through the server. */
#include <unistd.h>

#include "query/api/access/digest_choice.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

static json_object *run(struct invocation *invocation, struct error *error)
{
    struct request *request = &invocation->request;
    const char *folder = invocation->config.serve.keys;
    struct caller caller = {0};
    struct keys keys;

    for (size_t i = 0; i < request->parameters.count; i++) {
        if (strcmp(request->parameters.items[i].name, "operand") == 0)
            request->parameters.items[i].name = "send";
    }
    if (invocation->server != NULL)
        return command_ask_server(invocation, &api_digest, "POST", error);
    if (access(folder, W_OK | X_OK) != 0) {
        error_set_as(error, ERROR_FORBIDDEN,
                     "you cannot write to the server's folder %s; name the server with --server",
                     folder);
        return NULL;
    }
    if (!keys_open(&keys, folder, error))
        return NULL;

    json_object *reply = caller_as_uid(&caller, &invocation->config, geteuid(), PROOF_LOCAL, error)
                             ? digest_choice_answer(&keys, &caller, request, error)
                             : NULL;
    caller_free(&caller);
    keys_close(&keys);
    return reply;
}

static void show(json_object *reply, enum format format)
{
    static const struct table_column columns[] = {{.key = "user"}, {.key = "digest"}};
    const bool is_on = json_object_get_boolean(reply_get(reply, "digest"));

    if (format == FORMAT_CSV)
        table_print_object(format, reply, columns, COUNT_OF(columns));
    else
        printf("The weekly digest is %s for %s; 'gridlog digest %s' changes that.\n",
               is_on ? "on" : "off", format_member(reply, "user", LOOK_TEXT).text,
               is_on ? "off" : "on");
}

const struct command command_digest = {
    .name = "digest",
    .summary = "Turn your weekly digest off or on",
    .read = &api_digest,
    .optional_operand = "off|on",
    .settings = "serve.keys access",
    .run = run,
    .show = show,
};
