#include "query/serve/exchange.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/log.h"
#include "lib/base/text.h"

/* Shorter replies, which include all that hold a token, are sent uncompressed. */
#define LEAST_TO_COMPRESS 8192
#define GZIP_WINDOW_BITS (15 + 16)

static const struct {
    unsigned status;
    enum error_code code;
} refusal_codes[] = {
    {MHD_HTTP_UNAUTHORIZED, ERROR_UNAUTHORIZED},
    {MHD_HTTP_FORBIDDEN, ERROR_FORBIDDEN},
    {MHD_HTTP_NOT_FOUND, ERROR_NOT_FOUND},
    {MHD_HTTP_TOO_MANY_REQUESTS, ERROR_BUSY},
    {MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE, ERROR_TOO_LARGE},
};

struct search {
    const char *name;
    const char *value;
    int count;
};

static enum MHD_Result match_header(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    struct search *search = context;

    (void)kind;
    if (strcasecmp(name, search->name) == 0) {
        search->value = value;
        search->count++;
    }
    return MHD_YES;
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    struct search search = {.name = name};

    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, match_header, &search);
    return search.count == 1 ? search.value : NULL;
}

bool exchange_need_method(struct exchange *exchange, const char *method)
{
    const bool is_get = strcmp(method, "GET") == 0;

    if (strcmp(exchange->method, method) == 0 || (is_get && strcmp(exchange->method, "HEAD") == 0))
        return true;
    exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "this address takes only %s", method);
    exchange_add_header(exchange, "Allow", is_get ? "GET, HEAD" : method);
    return false;
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    MHD_add_response_header(exchange->response, name, value);
}

void exchange_set_stage(const struct exchange *exchange, enum stage stage)
{
    http_deadline_set_stage(
        exchange->site->deadlines,
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
            ->socket_context,
        stage);
}

bool exchange_begin_gzip(const struct exchange *exchange, z_stream *stream)
{
    return strstr(text_or_empty(exchange_header(exchange, "Accept-Encoding")), "gzip") != NULL &&
           deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
                        Z_DEFAULT_STRATEGY) == Z_OK;
}

static bool gzip_body(const struct exchange *exchange, char **body, size_t *length)
{
    z_stream stream = {.next_in = (Bytef *)*body, .avail_in = (uInt)*length};

    if (!exchange_begin_gzip(exchange, &stream))
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, *length);

    char *compressed = memory_check(malloc(stream.avail_out));
    stream.next_out = (Bytef *)compressed;

    const bool is_compressed = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    free(is_compressed ? *body : compressed);
    *body = is_compressed ? compressed : *body;
    *length = is_compressed ? stream.total_out : *length;
    return is_compressed;
}

void exchange_give_response(struct exchange *exchange, unsigned status, const char *type,
                            bool is_compressed, struct MHD_Response *response)
{
    exchange->status = status;
    exchange->response = memory_check(response);
    exchange_add_header(exchange, "Content-Type", type);
    exchange_add_header(exchange, "Cache-Control", "no-store");
    if (is_compressed)
        exchange_add_header(exchange, "Content-Encoding", "gzip");
}

void exchange_give(struct exchange *exchange, unsigned status, const char *type, char *body,
                   size_t length)
{
    const bool is_compressed =
        length >= LEAST_TO_COMPRESS && length < INT32_MAX && gzip_body(exchange, &body, &length);

    exchange_give_response(exchange, status, type, is_compressed,
                           MHD_create_response_from_buffer(length, body, MHD_RESPMEM_MUST_FREE));
}

void exchange_give_json(struct exchange *exchange, unsigned status, json_object *reply)
{
    char *body =
        memory_printf("%s\n", (const char *)memory_check((void *)json_object_to_json_string_ext(
                                  reply, JSON_C_TO_STRING_NOSLASHESCAPE)));

    json_object_put(reply);
    exchange_give(exchange, status, "application/json", body, strlen(body));
}

bool exchange_give_error(struct exchange *exchange, unsigned status, const struct error *error)
{
    exchange_give_json(exchange, status, reply_fail(NULL, error));
    return false;
}

bool exchange_refuse(struct exchange *exchange, unsigned status, const char *format, ...)
{
    struct error error = {.code = ERROR_BAD_REQUEST};

    for (size_t i = 0; i < COUNT_OF(refusal_codes); i++) {
        if (refusal_codes[i].status == status)
            error.code = refusal_codes[i].code;
    }
    TEXT_FORMAT_INTO(error.message, format);
    return exchange_give_error(exchange, status, &error);
}

bool exchange_fail(struct exchange *exchange, const char *what, const struct error *error)
{
    struct error shown;

    log_say("%s", error->message);
    error_set_as(&shown, error->code, "%s: %s", what,
                 exchange->caller.role == ROLE_OPERATOR ? error->message
                                                        : "the server's log says why");
    return exchange_give_error(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, &shown);
}
