/* /api/v1: every command that has a read, with its flags as parameters. See docs/openapi.json. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "query/api/access/grant.h"
#include "query/api/scope.h"
#include "query/cli/remote.h"
#include "query/serve/exchange.h"

/* Each takes some 90 bytes until the reply is written, and any user can ask. */
#define MOST_METRIC_VALUES 1000000

struct question {
    struct exchange *exchange;
    const struct command *command;
    struct request request;
    struct error error;
    bool is_wrong;
};

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    struct question *question = context;
    const struct flag *flag = command_find_parameter(question->command, name);

    (void)kind;
    if (strcmp(name, REMOTE_HOME) == 0) {
        /* A client that was told of no cluster has the config's default, which says nothing. */
        if (value != NULL && strcmp(value, "default") != 0)
            question->request.configured_cluster = value;
    } else if (flag == NULL && *name != '\0') {
        question->is_wrong = !error_set(&question->error, "'%s' is not a parameter of %s", name,
                                        question->command->name);
    } else if (flag != NULL && flag->value != NULL) {
        VECTOR_PUSH(&question->request.parameters,
                    (struct parameter){flag->name, text_or_empty(value)});
    } else if (flag != NULL && strcmp(text_or_empty(value), "false") != 0 &&
               strcmp(text_or_empty(value), "0") != 0) {
        VECTOR_PUSH(&question->request.parameters, (struct parameter){flag->name, ""});
    }
    return question->is_wrong ? MHD_NO : MHD_YES;
}

static bool read_question(struct question *question)
{
    struct exchange *exchange = question->exchange;
    struct request *request = &question->request;
    const char *only = caller_only_cluster(&exchange->caller);

    *request = exchange->site->invocation->request;
    memset(&request->parameters, 0, sizeof request->parameters);
    request->now = clock_wall_ms();
    request->most_metric_values = MOST_METRIC_VALUES;
    if (exchange->caller.role != ROLE_OPERATOR) {
        request->centre = NULL;
        request->db = NULL;
    }
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, take_parameter,
                              question);
    if (only != NULL)
        request->configured_cluster = only;
    if (question->is_wrong || !request_time(request, "now", &request->now, &question->error))
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, "%s", question->error.message);
    for (const struct flag *flag = question->command->flags; flag != NULL && flag->name != NULL;
         flag++) {
        if (flag->is_required && request_text(request, flag->name) == NULL)
            return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, "it needs the parameter %s: %s",
                                   flag->name, flag->help);
    }
    return true;
}

static bool check_rank(struct question *question)
{
    const struct caller *caller = &question->exchange->caller;
    const char *cluster = request_text(&question->request, "cluster");

    if (!question->command->is_for_administrators || caller->role == ROLE_OPERATOR)
        return true;
    if (cluster == NULL)
        cluster = caller_only_administered(caller);
    if (cluster == NULL)
        cluster = question->request.configured_cluster;
    VECTOR_PUSH(&question->request.parameters, (struct parameter){"cluster", cluster});
    return caller_administers(caller, cluster) ||
           exchange_refuse(question->exchange, MHD_HTTP_FORBIDDEN,
                           "%s is for operators, and for administrators with their --cluster",
                           question->command->name);
}

static bool wait_for_turn(struct exchange *exchange)
{
    exchange->pass = request_limit_enter(exchange->site->gate, &exchange->caller);
    if (exchange->pass != NULL)
        return true;
    exchange_refuse(
        exchange, MHD_HTTP_TOO_MANY_REQUESTS,
        "too many requests are waiting; the server answers %d of each caller's at a time",
        REQUEST_LIMIT_EACH_AT_ONCE);
    exchange_add_header(exchange, "Retry-After", "5");
    return false;
}

static bool fail_store(struct exchange *exchange, struct error *error)
{
    error->code = ERROR_STORE_FAILED;
    return exchange_fail(exchange, "the store cannot be read", error);
}

/* Else it responds. */
static struct store *open_store(struct question *question)
{
    struct exchange *exchange = question->exchange;

    if (!exchange_need_method(exchange, "GET") || !read_question(question) ||
        !check_rank(question) || !wait_for_turn(exchange))
        return NULL;

    struct store *store =
        caller_open_store(&exchange->caller, exchange->site->invocation->db, &question->error);
    if (store == NULL)
        fail_store(exchange, &question->error);
    else if (request_text(&question->request, "now") == NULL)
        question->request.now = clock_wall_ms();
    return store;
}

/* Whether what was read holds. Else it responds. */
static bool close_store(struct question *question, struct store *store)
{
    struct error error;
    const bool is_sound = store_check(store, &error);

    store_close(store);
    return is_sound || fail_store(question->exchange, &error);
}

static json_object *describe_caller(struct question *question, struct store *store)
{
    json_object *reply = reply_new();
    struct error ignored;
    int64_t id;
    json_object *scope = scope_one(store, &question->request, &id, &ignored);

    caller_describe(&question->exchange->caller, store, reply);
    reply_put(reply, "cluster", reply_text(reply_get_text(scope, "cluster")));
    reply_put(reply, "version", reply_text(PACKAGE_VERSION));
    json_object_put(scope);
    return reply;
}

static void answer_read(struct question *question, const char *operand)
{
    struct store *store = open_store(question);
    read_function *read = question->command->read;

    if (store == NULL)
        return;
    if (operand != NULL)
        VECTOR_PUSH(&question->request.parameters, (struct parameter){"operand", operand});

    json_object *reply = read != NULL ? read(store, &question->request, &question->error)
                                      : describe_caller(question, store);
    if (reply == NULL && question->error.code == ERROR_FAILED)
        question->error.code = ERROR_BAD_REQUEST;
    if (!close_store(question, store))
        json_object_put(reply);
    else if (reply == NULL)
        exchange_give_json(question->exchange,
                           operand != NULL ? MHD_HTTP_NOT_FOUND : MHD_HTTP_BAD_REQUEST,
                           reply_fail(NULL, &question->error));
    else
        exchange_give_json(question->exchange, MHD_HTTP_OK, reply);
}

static void answer_token(struct question *question)
{
    struct exchange *exchange = question->exchange;
    const struct site *site = exchange->site;
    struct granting granting = {&site->invocation->config, &site->keys, &exchange->caller,
                                site->urls[0]};

    if (!exchange_need_method(exchange, "POST") || !read_question(question) ||
        !wait_for_turn(exchange))
        return;

    json_object *reply = grant_answer(&granting, &question->request, &question->error);
    if (reply != NULL)
        exchange_give_json(exchange, MHD_HTTP_OK, reply);
    else
        exchange_give_json(exchange,
                           question->error.code == ERROR_FORBIDDEN ? MHD_HTTP_FORBIDDEN
                                                                   : MHD_HTTP_BAD_REQUEST,
                           reply_fail(NULL, &question->error));
}

static const struct command *find_command(const struct invocation *invocation, const char *route,
                                          size_t length)
{
    static const struct command me = {.name = "me"};

    for (size_t i = 0; i < invocation->command_count; i++) {
        const struct command *command = invocation->commands[i];

        if ((command->read != NULL || command == &command_token) &&
            strlen(command->name) == length && strncmp(command->name, route, length) == 0)
            return command;
    }
    return strcmp(route, me.name) == 0 ? &me : NULL;
}

void api_answer(struct exchange *exchange, const char *route)
{
    const size_t length = strcspn(route, "/");
    const char *operand = route[length] == '/' ? route + length + 1 : NULL;
    struct question question = {.exchange = exchange,
                                .command = find_command(exchange->site->invocation, route, length)};

    if (!identity_establish(exchange))
        return;
    if (question.command == NULL || (question.command->operand != NULL) != (operand != NULL))
        exchange_refuse(exchange, MHD_HTTP_NOT_FOUND,
                        "the API has no route '%s'; gridlog-serve(8) lists those that it has",
                        route);
    else if (question.command == &command_token)
        answer_token(&question);
    else
        answer_read(&question, operand);
    free(question.request.parameters.items);
}

void api_answer_metrics(struct exchange *exchange)
{
    static const struct command metrics = {.name = "metrics", .own_flags = "cluster"};
    struct question question = {.exchange = exchange, .command = &metrics};
    struct store *store = identity_establish(exchange) ? open_store(&question) : NULL;

    if (store != NULL) {
        /* Only counts come out, which every caller may know. */
        acl_narrow(store, NULL);
        question.request.centre = &exchange->site->invocation->config;
        question.request.db = exchange->site->invocation->db;

        char *text = metrics_write(store, &question.request);
        if (close_store(&question, store))
            exchange_give(exchange, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text,
                          strlen(text));
        else
            free(text);
    }
    free(question.request.parameters.items);
}
