#include "query/serve/http.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

/* For a request's head and the response's. libmicrohttpd itself refuses what does not fit. */
#define CONNECTION_BYTES ((size_t)4 * API_MOST_REQUEST_BYTES)
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static const char *const security_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; "
     "frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

static void on_connection(void *context, struct MHD_Connection *connection, void **tracked,
                          enum MHD_ConnectionNotificationCode event)
{
    const struct http_listener *listener = context;

    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *tracked = http_deadline_join(
            listener->site->deadlines,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        http_deadline_leave(listener->site->deadlines, *tracked);
}

static void *on_target(void *context, const char *target, struct MHD_Connection *connection)
{
    const struct http_listener *listener = context;
    struct exchange *exchange = memory_zeroed(1, sizeof *exchange);

    exchange->site = listener->site;
    exchange->connection = connection;
    exchange->is_from_proxy = listener->is_for_proxy;
    exchange->target = memory_copy_text(text_or_empty(target));
    return exchange;
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode how)
{
    struct exchange *exchange = *state;

    (void)context, (void)connection, (void)how;
    if (exchange == NULL)
        return;
    if (exchange->has_turn)
        request_limit_leave(exchange->site->limit, &exchange->caller);
    exchange_set_stage(exchange, STAGE_RECEIVING);
    caller_free(&exchange->caller);
    free(exchange->target);
    free(exchange);
    *state = NULL;
}

static bool check_head(struct exchange *exchange)
{
    struct MHD_Connection *connection = exchange->connection;
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        API_MOST_REQUEST_BYTES)
        return exchange_refuse(exchange, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                               "the request is longer than the limit of 16 KiB");
    if ((length != NULL && strcmp(length, "0") != 0) ||
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding") != NULL)
        return exchange_refuse(exchange, 413,
                               "a request has no body; its parameters go in the URL");
    return strstr(exchange->target, "%00") == NULL ||
           exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, "the URL holds a zero byte");
}

static void route(struct exchange *exchange)
{
    const char *path = exchange->path;

    if (strncmp(path, API_PREFIX, strlen(API_PREFIX)) == 0)
        api_answer(exchange, path + strlen(API_PREFIX));
    else if (strcmp(path, "/metrics") == 0)
        api_answer_metrics(exchange);
    else if (strcmp(path, "/login") == 0)
        identity_log_in(exchange);
    else if (strcmp(path, "/logout") == 0)
        identity_log_out(exchange);
    else
        files_answer(exchange);
}

/* Called after the head, and again after any body. Answering the first call closes the socket. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body,
                                  size_t *body_bytes, /* NOLINT(readability-non-const-parameter) */
                                  void **state)
{
    struct exchange *exchange = *state;
    const bool is_first = !exchange->has_begun;

    (void)context, (void)version, (void)body;
    exchange->method = method;
    exchange->path = path;
    exchange->has_begun = true;
    if (*body_bytes > 0)
        return MHD_NO;
    if (is_first && check_head(exchange))
        return MHD_YES;
    exchange_set_stage(exchange, STAGE_WORKING);
    if (!is_first)
        route(exchange);
    for (size_t i = 0; i < COUNT_OF(security_headers); i++)
        exchange_add_header(exchange, security_headers[i][0], security_headers[i][1]);
    exchange_set_stage(exchange, STAGE_SENDING);

    const enum MHD_Result queued =
        MHD_queue_response(connection, exchange->status, exchange->response);
    MHD_destroy_response(exchange->response);
    return queued;
}

bool http_start(struct http_listener *listener, struct error *error)
{
    const bool has_tls = listener->certificate != NULL;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)listener->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)listener->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };

    /* clang-format off */
    listener->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (has_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, listener,
        MHD_OPTION_LISTEN_SOCKET, listener->socket,
        MHD_OPTION_CONNECTION_LIMIT, listener->most_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, listener,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, listener,
        MHD_OPTION_ARRAY, has_tls ? tls : &tls[COUNT_OF(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    return listener->daemon != NULL ||
           error_set(error, "cannot start the HTTP server%s",
                     has_tls ? "; are [serve] certificate and private_key a pair, in PEM, "
                               "without a password?"
                             : "");
}

void http_stop(struct http_listener *listener)
{
    if (listener->daemon != NULL)
        MHD_stop_daemon(listener->daemon);
}
