#include "query/cli/command.h"

#include <unistd.h>

#include "query/cli/remote.h"

json_object *command_read_store(struct invocation *invocation, read_function *answer,
                                struct error *error)
{
    return reads_answer(answer, store_open(invocation->db, STORE_READ, error), &invocation->request,
                        error);
}

json_object *command_read(struct invocation *invocation, const struct api_read *read,
                          struct error *error)
{
    return invocation->server != NULL ? remote_ask(invocation, read, "GET", error)
                                      : command_read_store(invocation, read->answer, error);
}

void command_print(const struct invocation *invocation, json_object *reply)
{
    if (invocation->format == FORMAT_JSON)
        reply_print(reply, isatty(STDOUT_FILENO));
    else if (invocation->command->show != NULL)
        invocation->command->show(reply, invocation->format);
}
