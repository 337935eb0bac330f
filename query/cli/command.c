#include "query/cli/command.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "query/cli/remote.h"

static bool is_listed(const char *list, const char *name)
{
    for (size_t length; (length = strcspn(list, " ")) > 0; list += length + (list[length] == ' ')) {
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    }
    return false;
}

bool command_waives_operand(const struct invocation *invocation)
{
    const char *list = text_or_empty(invocation->command->instead_of_operand);

    for (size_t i = 0; i < invocation->request.parameters.count; i++) {
        if (is_listed(list, invocation->request.parameters.items[i].name))
            return true;
    }
    return false;
}

const struct flag *command_find_parameter(const struct command *command, const char *name)
{
    static const struct flag common[] = {
        {.name = "cluster", .value = "NAME"}, {.name = "now", .value = "TIME"}, {0}};
    const struct flag *const lists[] = {command->flags, common};

    if (is_listed(text_or_empty(command->own_flags), name))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct flag *flag = lists[i]; flag != NULL && flag->name != NULL; flag++) {
            if (strcmp(flag->name, name) == 0)
                return flag;
        }
    }
    return NULL;
}

json_object *command_read(struct invocation *invocation, read_function *read, struct error *error)
{
    struct request *request = &invocation->request;

    if (invocation->server != NULL)
        return remote_ask(invocation, "GET", error);

    struct store *store = store_open(invocation->db, STORE_READ, error);
    if (store == NULL) {
        error->code = ERROR_STORE_FAILED;
        return NULL;
    }

    /* After the snapshot has begun, so that no line in it was written later than now. */
    if (request_text(request, "now") == NULL)
        request->now = clock_wall_ms();

    json_object *reply = read(store, request, error);
    if (reply == NULL && error->code == ERROR_FAILED)
        error->code = ERROR_BAD_REQUEST;
    if (!store_check(store, error)) {
        error->code = ERROR_STORE_FAILED;
        json_object_put(reply);
        reply = NULL;
    }
    store_close(store);
    return reply;
}

void command_print(const struct invocation *invocation, json_object *reply)
{
    if (invocation->format == FORMAT_JSON)
        reply_print(reply, isatty(STDOUT_FILENO));
    else
        invocation->command->show(reply, invocation->format);
}
