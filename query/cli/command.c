#include "query/cli/command.h"

#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/spill.h"
#include "query/api/remote.h"
#include "query/cli/table.h"

#define IN_JOB_TIMEOUT_S 10

json_object *command_read_store(struct invocation *invocation, read_function *answer,
                                struct error *error)
{
    return reads_answer(answer, store_open(invocation->db, STORE_READ, error), &invocation->request,
                        error);
}

json_object *command_ask_server(const struct invocation *invocation, const struct api_read *read,
                                const char *method, struct error *error)
{
    const struct remote remote = {invocation->server, &invocation->config, &invocation->request,
                                  invocation->is_in_job ? IN_JOB_TIMEOUT_S : 0};

    return remote_ask(&remote, read, method, error);
}

json_object *command_read(struct invocation *invocation, const struct api_read *read,
                          struct error *error)
{
    FILE *const out = stdout;

    /* A pager must not keep the snapshot open, since the store's log grows, nor a server waiting.
     */
    invocation->writer.out = stdout = spill_open(out, STDOUT_FILENO);

    json_object *reply = invocation->server != NULL
                             ? command_ask_server(invocation, read, "GET", error)
                             : command_read_store(invocation, read->answer, error);
    fclose(stdout);
    invocation->writer.out = stdout = out;
    return reply;
}

static void print_rows(void *context, json_object *reply, const char *list)
{
    struct invocation *invocation = context;

    if (invocation->format == FORMAT_JSON)
        reply_write_rows(&invocation->writer, reply, list);
    else
        invocation->command->show(reply, FORMAT_CSV);
    invocation->has_printed_rows = true;
}

static json_object *read_operand(struct invocation *invocation, size_t index, struct error *error)
{
    VECTOR_PUSH(&invocation->request.parameters,
                (struct parameter){"operand", invocation->operands[index]});
    return command_read(invocation, invocation->command->read, error);
}

static json_object *read_as_reports(struct invocation *invocation, struct error *error)
{
    json_object *reply = reply_new();
    json_object *reports = reply_put(reply, "reports", reply_array());

    for (size_t i = 0; i < invocation->operand_count; i++) {
        json_object *report = read_operand(invocation, i, error);

        if (report == NULL)
            reply_fail(reply, error);
        reply_append(reports, report != NULL ? report : reply_fail(NULL, error));
    }
    return reply;
}

/* As in ls, an operand that is not found keeps no other from being shown. */
static json_object *print_in_turn(struct invocation *invocation, struct error *error)
{
    bool has_shown = false;
    bool has_failed = false;

    for (size_t i = 0; i < invocation->operand_count; i++) {
        struct error fault;
        json_object *reply = read_operand(invocation, i, &fault);

        if (reply == NULL && has_failed && fflush(stdout) == 0)
            log_say("%s", error->message);
        if (reply == NULL) {
            *error = fault;
            has_failed = true;
            if (fault.code != ERROR_NOT_FOUND)
                return NULL;
            continue;
        }
        if (has_shown && invocation->format == FORMAT_TABLE)
            putchar('\n');
        if (i + 1 == invocation->operand_count && !has_failed)
            return reply;
        command_print(invocation, reply);
        json_object_put(reply);
        has_shown = true;
    }
    return NULL;
}

json_object *command_answer(struct invocation *invocation, struct error *error)
{
    const bool has_many = invocation->operand_count > 1;

    if (invocation->command->complete != NULL)
        invocation->command->complete(invocation);
    if (has_many && invocation->format == FORMAT_JSON)
        return read_as_reports(invocation, error);
    if (invocation->format != FORMAT_TABLE) {
        invocation->request.sink = print_rows;
        invocation->request.sink_context = invocation;
        table_share_csv_header();
    }
    return has_many ? print_in_turn(invocation, error)
                    : command_read(invocation, invocation->command->read, error);
}

void command_print(struct invocation *invocation, json_object *reply)
{
    if (invocation->format == FORMAT_JSON)
        reply_write(&invocation->writer, reply);
    else if (invocation->command->show != NULL)
        invocation->command->show(reply, invocation->format);
    invocation->has_printed_rows = false;
}

void command_print_failure(struct invocation *invocation, const struct error *error)
{
    if (invocation->has_printed_rows) {
        /* With its quote left open, it is neither JSON nor CSV. */
        fputs(invocation->format == FORMAT_JSON ? "\n" : "", stdout);
        puts("\"gridlog failed here, so this list is incomplete");
    } else if (invocation->format == FORMAT_JSON) {
        json_object *reply = reply_fail(NULL, error);

        reply_write(&invocation->writer, reply);
        json_object_put(reply);
    }
}
