/* The routes /api/v1/READ and /metrics: URL parameters, access checks, and the read's reply. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "query/api/access/digest_choice.h"
#include "query/api/access/grant.h"
#include "query/api/reply_writer.h"
#include "query/serve/exchange.h"
#include "query/serve/metrics.h"

/* Each takes some 90 bytes until the reply is written, and any user can ask. */
#define MOST_METRIC_VALUES 1000000

/* One call of the API. A function that returns false for it has responded with a failure. */
struct call {
    struct exchange *exchange;
    const struct api_read *read;
    struct request request;
    struct error error;
    bool is_wrong;
};

static const struct api_read api_metrics = {.name = "metrics"};

#define ROUTE(name) &api_##name,
static const struct api_read *const routes[] = {READS(ROUTE) ROUTE(token) ROUTE(digest) ROUTE(me)};

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    struct call *call = context;
    const bool is_excluded = call->read == &api_metrics && strcmp(name, "cluster") == 0;
    const struct flag *flag = is_excluded ? NULL : reads_find_parameter(call->read, name);

    (void)kind;
    if (strcmp(name, API_HOME) == 0) {
        /* A client whose config names no cluster sends "default". */
        if (value != NULL && strcmp(value, "default") != 0)
            call->request.configured_cluster = value;
    } else if (flag == NULL && *name != '\0') {
        call->is_wrong =
            !request_refuse(&call->error, "'%s' is not a parameter of %s", name, call->read->name);
    } else if (flag != NULL && flag->value != NULL) {
        VECTOR_PUSH(&call->request.parameters,
                    (struct parameter){flag->name, text_or_empty(value)});
    } else if (flag != NULL && strcmp(text_or_empty(value), "false") != 0 &&
               strcmp(text_or_empty(value), "0") != 0) {
        VECTOR_PUSH(&call->request.parameters, (struct parameter){flag->name, ""});
    }
    return call->is_wrong ? MHD_NO : MHD_YES;
}

static bool parse_request(struct call *call)
{
    struct exchange *exchange = call->exchange;
    struct request *request = &call->request;
    const char *only = caller_only_cluster(&exchange->caller, GRANT_OWNER);

    *request = *exchange->site->defaults;
    memset(&request->parameters, 0, sizeof request->parameters);
    request->now = clock_wall_ms();
    request->most_metric_values = MOST_METRIC_VALUES;
    request->caller = &exchange->caller;
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, take_parameter, call);
    if (only != NULL)
        request->configured_cluster = only;
    if (call->is_wrong || !request_time(request, "now", &request->now, &call->error))
        return exchange_give_error(exchange, MHD_HTTP_BAD_REQUEST, &call->error);
    for (const struct flag *flag = call->read->parameters; flag != NULL && flag->name != NULL;
         flag++) {
        if (flag->use == FLAG_REQUIRED && request_text(request, flag->name) == NULL)
            return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, "it needs the parameter %s: %s",
                                   flag->name, flag->help);
    }
    return true;
}

static bool check_role(struct call *call)
{
    const struct caller *caller = &call->exchange->caller;
    const char *cluster = request_text(&call->request, "cluster");

    if (!call->read->is_for_administrators || caller->role == ROLE_OPERATOR)
        return true;
    if (cluster == NULL)
        cluster = caller_only_cluster(caller, GRANT_EVERYTHING);
    if (cluster == NULL)
        cluster = call->request.configured_cluster;
    VECTOR_PUSH(&call->request.parameters, (struct parameter){"cluster", cluster});
    return caller_administers(caller, cluster) ||
           exchange_refuse(call->exchange, MHD_HTTP_FORBIDDEN,
                           "%s is for operators, and for administrators with their --cluster",
                           call->read->name);
}

/* Checks the call, and waits for the caller's turn. */
static bool admit(struct call *call, const char *method)
{
    struct exchange *exchange = call->exchange;

    if (!exchange_need_method(exchange, method) || !parse_request(call) || !check_role(call))
        return false;
    exchange->has_turn = request_limit_enter(exchange->site->limit, &exchange->caller);
    if (exchange->has_turn)
        return true;
    exchange_refuse(
        exchange, MHD_HTTP_TOO_MANY_REQUESTS,
        "too many requests are waiting; the server answers %d of each caller's at a time",
        REQUEST_LIMIT_EACH_AT_ONCE);
    exchange_add_header(exchange, "Retry-After", "5");
    return false;
}

/* Runs in a worker. */
static bool write_read(struct work *work, FILE *out, struct error *error)
{
    struct request *request = &work->request;
    struct reply_writer writer = {.out = out};
    struct store *store = caller_open_store(request->caller, request->db, error);

    if (request->caller->role != ROLE_OPERATOR) {
        request->centre = NULL;
        request->db = NULL;
    }
    request->sink = reply_write_rows;
    request->sink_context = &writer;

    json_object *reply = reads_answer(work->read->answer, store, request, error);
    if (reply != NULL)
        reply_write(&writer, reply);
    return reply != NULL;
}

/* Runs in a worker. It reads as an operator, since only counts come out, which anyone may know. */
static bool write_metrics(struct work *work, FILE *out, struct error *error)
{
    return metrics_write(&work->request, out, error);
}

static void give_error(struct call *call)
{
    const enum error_code code = call->error.code;

    if (code == ERROR_STORE_FAILED) {
        exchange_fail(call->exchange, "the store cannot be read", &call->error);
    } else if (code == ERROR_FAILED && call->read != &api_token) {
        log_say("%s", call->error.message);
        exchange_give_error(call->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, &call->error);
    } else {
        exchange_give_error(call->exchange,
                            code == ERROR_FORBIDDEN ? MHD_HTTP_FORBIDDEN
                            : call->read->takes_operand && code == ERROR_NOT_FOUND
                                ? MHD_HTTP_NOT_FOUND
                                : MHD_HTTP_BAD_REQUEST,
                            &call->error);
    }
}

static void give_token(struct call *call)
{
    const struct site *site = call->exchange->site;
    json_object *reply = grant_answer(
        &(struct token_issuer){site->config, &site->keys, &call->exchange->caller, site->urls[0]},
        &call->request, &call->error);

    if (reply != NULL)
        exchange_give_json(call->exchange, MHD_HTTP_OK, reply);
    else
        give_error(call);
}

static void give_digest_choice(struct call *call)
{
    struct exchange *exchange = call->exchange;
    json_object *reply = digest_choice_answer(&exchange->site->keys, &exchange->caller,
                                              &call->request, &call->error);

    if (reply != NULL)
        exchange_give_json(exchange, MHD_HTTP_OK, reply);
    else if (call->error.code == ERROR_FAILED)
        exchange_fail(exchange, "the choice cannot be kept", &call->error);
    else
        give_error(call);
}

static void give_read(struct call *call, const char *operand)
{
    if (operand != NULL)
        VECTOR_PUSH(&call->request.parameters, (struct parameter){"operand", operand});
    if (!relay_answer(call->exchange, &(struct work){write_read, call->read, call->request},
                      "application/json", &call->error))
        give_error(call);
}

void api_answer(struct exchange *exchange, const char *route)
{
    const size_t length = strcspn(route, "/");
    const char *operand = route[length] == '/' ? route + length + 1 : NULL;
    struct call call = {.exchange = exchange};

    if (!identity_establish(exchange))
        return;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strlen(routes[i]->name) == length && strncmp(routes[i]->name, route, length) == 0)
            call.read = routes[i];
    }
    if (call.read == NULL || call.read->takes_operand != (operand != NULL))
        exchange_refuse(exchange, MHD_HTTP_NOT_FOUND,
                        "the API has no route '%s'; gridlog-serve(8) lists those that it has",
                        route);
    else if (call.read == &api_token && admit(&call, "POST"))
        give_token(&call);
    else if (call.read == &api_digest && admit(&call, "POST"))
        give_digest_choice(&call);
    else if (call.read->answer != NULL && admit(&call, "GET"))
        give_read(&call, operand);
    free(call.request.parameters.items);
}

void api_answer_metrics(struct exchange *exchange)
{
    struct call call = {.exchange = exchange, .read = &api_metrics};

    if (identity_establish(exchange) && admit(&call, "GET") &&
        !relay_answer(exchange, &(struct work){write_metrics, call.read, call.request},
                      "text/plain; version=0.0.4; charset=utf-8", &call.error))
        give_error(&call);
    free(call.request.parameters.items);
}
