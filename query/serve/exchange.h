/* One HTTP request and its response. Each has a thread to itself. */
#ifndef GRIDLOG_QUERY_SERVE_EXCHANGE_H
#define GRIDLOG_QUERY_SERVE_EXCHANGE_H

#include <microhttpd.h>

#include "query/api/access/token.h"
#include "query/cli/command.h"
#include "query/serve/request_limit.h"

/* What all exchanges share. It does not change while they run. */
struct site {
    const struct invocation *invocation;
    struct keys keys;
    struct request_limit *gate;
    struct http_deadline *patience;
    char *urls[4]; /* the one for people first; they end in NULL */
    char *web;
};

struct exchange {
    const struct site *site;
    struct MHD_Connection *connection;
    bool is_from_proxy;
    const char *method;
    char *target;     /* as it was sent */
    const char *path; /* decoded */
    struct caller caller;
    struct pass *pass; /* held until the response has left, which bounds the memory of those too */
    bool has_begun;

    unsigned status;
    struct MHD_Response *response;
};

/* NULL if it is missing, and also if it is there twice. */
const char *exchange_header(const struct exchange *exchange, const char *name);

bool exchange_is_method(const struct exchange *exchange, const char *method);

/* Else it responds with 405. GET includes HEAD. */
MUST_CHECK bool exchange_need_method(struct exchange *exchange, const char *method);

/* Each sets the response. They take over the body and the reply. */
void exchange_give(struct exchange *exchange, unsigned status, const char *type, char *body,
                   size_t length);
void exchange_give_json(struct exchange *exchange, unsigned status, json_object *reply);

/* Returns false. */
bool exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Logs a fault of the server's, whose details are for operators only. Returns false. */
bool exchange_fail(struct exchange *exchange, const char *what, const struct error *error);

void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* The routes. */

/* Sets the caller, or else responds. */
MUST_CHECK bool identity_establish(struct exchange *exchange);
void identity_log_in(struct exchange *exchange);
void identity_log_out(struct exchange *exchange);

void api_answer(struct exchange *exchange, const char *route);
void api_answer_metrics(struct exchange *exchange);
void files_answer(struct exchange *exchange);

/* In Prometheus's text format. Free it. */
char *metrics_write(struct store *store, const struct request *request);

#endif
