#include "query/api/remote.h"

#ifdef WITH_REMOTE

#include <arpa/inet.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/base/times.h"
#include "query/api/access/credential.h"

#define CONNECT_TIMEOUT_S 10L
#define SILENCE_S 300L
#define MOST_LINE_BYTES (1 << 30)
#define HEADER_BYTES 1024

struct call {
    const struct remote *remote;
    CURL *curl;
    char *url; /* without a slash at its end */
    bool is_loopback;

    /* The reply comes line by line; see reply_writer.h. */
    VECTOR(char) line;
    json_object *reply;
    const char *list; /* the key of the list that is open */
    bool is_foreign;  /* a line was not gridlog's */
};

static bool is_loopback(const char *host)
{
    struct in_addr address;

    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static bool check_url(struct call *call, struct error *error)
{
    const bool is_plain = strncasecmp(call->url, "http://", strlen("http://")) == 0;
    CURLU *parts = memory_check(curl_url());
    char *host = NULL;
    const bool is_url = (is_plain || strncasecmp(call->url, "https://", strlen("https://")) == 0) &&
                        strpbrk(call->url, "?#@") == NULL &&
                        curl_url_set(parts, CURLUPART_URL, call->url, 0) == CURLUE_OK &&
                        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK;

    call->is_loopback = is_url && is_loopback(host);
    curl_free(host);
    curl_url_cleanup(parts);
    if (!is_url)
        return error_set(error, "the server '%s' is not a URL like https://centre:9080", call->url);
    return !is_plain || call->is_loopback ||
           error_set(error, "%s would carry your identity in the clear; use https", call->url);
}

static void put_escaped(const struct call *call, FILE *out, const char *before, const char *text)
{
    char *escaped = memory_check(curl_easy_escape(call->curl, text, 0));

    fprintf(out, "%s%s", before, escaped);
    curl_free(escaped);
}

/* Converts a local time to UTC, since the server may be in another zone. */
static const char *as_utc(const struct request *request, const struct flag *flag, const char *value,
                          char text[2 * TIME_TEXT_SIZE])
{
    struct error ignored;
    int64_t ms = request->now;

    if (strcmp(text_or_empty(flag->value), "TIME") != 0 || strcasestr(value, "now") != NULL ||
        (strcmp(flag->name, "now") != 0 && !time_parse_from(value, request->now, &ms, &ignored)))
        return value;
    time_format_utc(text, ms);
    snprintf(strchr(text, 'Z'), TIME_TEXT_SIZE, ".%03" PRId64 "Z", ms % SECOND_MS);
    return text;
}

static char *write_target(const struct call *call, const struct api_read *read)
{
    const struct request *request = call->remote->request;
    char *target, time[2 * TIME_TEXT_SIZE];
    size_t length;
    FILE *out = memory_check(open_memstream(&target, &length));

    fprintf(out, API_PREFIX "%s", read->name);
    if (request_text(request, "operand") != NULL)
        put_escaped(call, out, "/", request_text(request, "operand"));
    put_escaped(call, out, "?" API_HOME "=", request->configured_cluster);
    for (size_t i = 0; i < request->parameters.count; i++) {
        const struct parameter *parameter = &request->parameters.items[i];
        const struct flag *flag = reads_find_parameter(read, parameter->name);

        if (flag != NULL) {
            fprintf(out, "&%s", flag->name);
            put_escaped(call, out, "=", as_utc(request, flag, parameter->value, time));
        }
    }
    fclose(out);
    return memory_check(target);
}

static char *write_identity(const struct call *call, struct request_line line, struct error *error)
{
    const char *token = text_or_empty(getenv("GRIDLOG_TOKEN"));

    if (*token != '\0') {
        token += strspn(token, " \t\r\n");
        return memory_printf("Authorization: Bearer %.*s", (int)strcspn(token, " \t\r\n"), token);
    }

    char *credential = credential_make(call->remote->config, call->url, line, error);
    char *header = credential != NULL ? memory_printf("Authorization: MUNGE %s", credential) : NULL;
    free(credential);
    return header;
}

static json_object *parse_between(const char *before, const char *line, const char *after)
{
    char *text = memory_printf("%s%s%s", before, line, after);
    json_object *object = json_tokener_parse(text);

    free(text);
    return object;
}

static bool take_head(struct call *call, const char *line, bool opens_list)
{
    call->reply = opens_list ? parse_between("", line, "]}") : json_tokener_parse(line);
    if (!json_object_is_type(reply_get(call->reply, "success"), json_type_boolean))
        return false;
    json_object_object_foreach (call->reply, key, value)
        call->list = opens_list && json_object_is_type(value, json_type_array) ? key : NULL;
    return true;
}

static bool take_tail(struct call *call, const char *line)
{
    json_object *tail = parse_between("{\"\":[", line, "");

    if (tail == NULL)
        return false;
    json_object_object_foreach (tail, key, value) {
        if (*key != '\0' && json_object_object_add(call->reply, key, json_object_get(value)) != 0)
            memory_check(NULL);
    }
    json_object_put(tail);
    call->list = NULL;
    return true;
}

static bool take_line(struct call *call, const char *line, size_t length)
{
    if (call->reply == NULL)
        return take_head(call, line, length > 0 && line[length - 1] == '[');
    if (call->list == NULL)
        return false;
    if (*line == ']')
        return take_tail(call, line);

    json_object *row = reply_append(reply_get(call->reply, call->list), json_tokener_parse(line));
    if (row != NULL)
        request_flush_rows(call->remote->request, NULL, call->reply, call->list);
    return row != NULL;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct call *call = context;

    for (const char *next = bytes, *last = bytes + size * count; next < last;) {
        const char *end = memchr(next, '\n', (size_t)(last - next));
        const size_t length = (size_t)((end != NULL ? end + 1 : last) - next);

        VECTOR_APPEND(&call->line, next, length);
        next += length;
        call->is_foreign = call->line.count > MOST_LINE_BYTES;
        if (end != NULL) {
            call->line.items[call->line.count - 1] = '\0';
            call->is_foreign = !take_line(call, call->line.items, call->line.count - 1);
            call->line.count = 0;
        }
        if (call->is_foreign)
            return 0;
    }
    return size * count;
}

static bool perform(struct call *call, struct request_line line, const char *identity,
                    struct error *error)
{
    const char *authority = call->remote->config->serve.authority;
    struct curl_slist *headers = memory_check(curl_slist_append(NULL, identity));
    char *url = memory_printf("%s%s", call->url, line.target);
    char detail[CURL_ERROR_SIZE] = "";
    CURL *curl = call->curl;

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, call->remote->timeout_s);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    if (strcmp(line.method, "POST") == 0)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, "");
    if (call->is_loopback)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (*authority != '\0')
        curl_easy_setopt(curl, CURLOPT_CAINFO, authority);

    const CURLcode fault = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    free(url);
    return fault == CURLE_OK || call->is_foreign || call->list != NULL ||
           error_set(error, "cannot ask %s: %s%s", call->url,
                     *detail != '\0' ? detail : curl_easy_strerror(fault),
                     fault == CURLE_PEER_FAILED_VERIFICATION
                         ? "; [serve] authority in the config names who signed its certificate"
                         : "");
}

static bool check_reply(const struct call *call, struct error *error)
{
    long status = 0;

    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    if (call->list != NULL)
        return error_set(error,
                         "the reply of %s broke off; ask again. If "
                         "the server failed, its log says why",
                         call->url);
    if (call->reply == NULL || call->is_foreign)
        return error_set(error,
                         "%s answers with HTTP status %ld, but not as gridlog does; check the URL",
                         call->url, status);
    if (status != 200)
        reply_get_error(call->reply, error);
    return status == 200;
}

static json_object *exchange(struct call *call, struct request_line line, struct error *error)
{
    if (strlen(line.target) > API_MOST_REQUEST_BYTES - HEADER_BYTES) {
        error_set_as(error, ERROR_TOO_LARGE,
                     "the request is longer than the server's limit of 16 KiB; write host "
                     "lists with ranges");
        return NULL;
    }

    char *identity = write_identity(call, line, error);
    if (identity == NULL)
        return NULL;
    if (!perform(call, line, identity, error) || !check_reply(call, error)) {
        json_object_put(call->reply);
        call->reply = NULL;
    }
    free(call->line.items);
    free(identity);
    return call->reply;
}

json_object *remote_ask(const struct remote *remote, const struct api_read *read,
                        const char *method, struct error *error)
{
    struct call call = {.remote = remote, .url = memory_copy_text(remote->server)};
    json_object *reply = NULL;

    for (char *end = strchr(call.url, '\0'); end > call.url && end[-1] == '/';)
        *--end = '\0';
    if (check_url(&call, error)) {
        call.curl = memory_check(curl_easy_init());

        char *target = write_target(&call, read);
        reply = exchange(&call, (struct request_line){method, target}, error);
        free(target);
        curl_easy_cleanup(call.curl);
    }
    free(call.url);
    return reply;
}

#else

json_object *remote_ask(const struct remote *remote, const struct api_read *read,
                        const char *method, struct error *error)
{
    (void)read, (void)method;
    error_set(error, "cannot ask %s: this gridlog was built without libcurl", remote->server);
    return NULL;
}

#endif
