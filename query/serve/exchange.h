/* One HTTP request with its response, and the routes that answer it. */
#ifndef GRIDLOG_QUERY_SERVE_EXCHANGE_H
#define GRIDLOG_QUERY_SERVE_EXCHANGE_H

#include <microhttpd.h>
#include <zlib.h>

#include "query/api/access/token.h"
#include "query/api/reads.h"
#include "query/serve/http_deadline.h"
#include "query/serve/request_limit.h"
#include "query/serve/worker.h"

/* What all exchanges share, read-only. */
struct site {
    const struct config *config;
    const struct request *defaults; /* what each request starts from, but for its parameters */
    struct keys keys;
    struct fork_server fork_server;
    struct request_limit *limit;
    struct http_deadline *deadlines;
    char *urls[4]; /* ending in NULL; the first is the one shown to users */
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
    bool has_turn; /* in the request limit; held until the response is sent */
    bool has_begun;

    unsigned status;
    struct MHD_Response *response;
};

/* NULL if it is missing, and also if it is there twice. */
const char *exchange_header(const struct exchange *exchange, const char *name);

/* Responds with 405 unless the request has this method. GET includes HEAD. */
MUST_CHECK bool exchange_need_method(struct exchange *exchange, const char *method);

void exchange_set_stage(const struct exchange *exchange, enum stage stage);

/* Whether the client takes gzip, and the stream is then ready for deflate. */
bool exchange_begin_gzip(const struct exchange *exchange, z_stream *stream);

/* Each sets the response. They take over the response, the body and the reply. */
void exchange_give_response(struct exchange *exchange, unsigned status, const char *type,
                            bool is_compressed, struct MHD_Response *response);
void exchange_give(struct exchange *exchange, unsigned status, const char *type, char *body,
                   size_t length);
void exchange_give_json(struct exchange *exchange, unsigned status, json_object *reply);

/* Both respond with a failed reply, and return false. A refusal's code follows from its status. */
bool exchange_give_error(struct exchange *exchange, unsigned status, const struct error *error);
bool exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Logs a fault of the server's, whose details are for operators only. Returns false. */
bool exchange_fail(struct exchange *exchange, const char *what, const struct error *error);

void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* Responds with what a worker writes. False, without a response, if it fails at once. */
MUST_CHECK bool relay_answer(struct exchange *exchange, const struct work *work, const char *type,
                             struct error *error);

/* The routes. */

/* Sets the caller. False after responding with a refusal. */
MUST_CHECK bool identity_establish(struct exchange *exchange);
void identity_log_in(struct exchange *exchange);
void identity_log_out(struct exchange *exchange);

extern const struct api_read api_me;

void api_answer(struct exchange *exchange, const char *route);
void api_answer_metrics(struct exchange *exchange);
void files_answer(struct exchange *exchange);

#endif
