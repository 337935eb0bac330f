#include "query/cli/remote.h"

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
#define TIMEOUT_S 300L
#define MOST_REPLY_BYTES (1 << 30)
#define HEADER_BYTES 1024

struct call {
    const struct invocation *invocation;
    CURL *curl;
    char *url; /* without a slash at its end */
    bool is_loopback;
    FILE *body;
    size_t received;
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
static const char *as_utc(const struct flag *flag, const char *value, char text[2 * TIME_TEXT_SIZE])
{
    struct error ignored;
    int64_t ms;

    if (strcmp(text_or_empty(flag->value), "TIME") != 0 || !time_parse(value, &ms, &ignored))
        return value;
    time_format_utc(text, ms);
    snprintf(strchr(text, 'Z'), TIME_TEXT_SIZE, ".%03" PRId64 "Z", ms % SECOND_MS);
    return text;
}

static char *write_target(const struct call *call, const struct api_read *read)
{
    const struct request *request = &call->invocation->request;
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
            put_escaped(call, out, "=", as_utc(flag, parameter->value, time));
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

    char *credential = credential_make(&call->invocation->config, call->url, line, error);
    char *header = credential != NULL ? memory_printf("Authorization: MUNGE %s", credential) : NULL;
    free(credential);
    return header;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct call *call = context;

    call->received += size * count;
    return call->received <= MOST_REPLY_BYTES ? fwrite(bytes, size, count, call->body) : 0;
}

static bool perform(struct call *call, struct request_line line, const char *identity,
                    struct error *error)
{
    const char *authority = call->invocation->config.serve.authority;
    struct curl_slist *headers = memory_check(curl_slist_append(NULL, identity));
    char *url = memory_printf("%s%s", call->url, line.target);
    char detail[CURL_ERROR_SIZE] = "";
    CURL *curl = call->curl;

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, TIMEOUT_S);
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
    return fault == CURLE_OK ||
           error_set(error, "cannot ask %s: %s%s", call->url,
                     *detail != '\0' ? detail : curl_easy_strerror(fault),
                     fault == CURLE_PEER_FAILED_VERIFICATION
                         ? "; [serve] authority in the config names who signed its certificate"
                         : "");
}

static json_object *parse_reply(const struct call *call, const char *body, struct error *error)
{
    json_object *reply = json_tokener_parse(body);
    json_object *success = reply_get(reply, "success");
    long status = 0;

    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    if (!json_object_is_type(success, json_type_boolean))
        error_set(error, "%s answers with HTTP status %ld, but not as gridlog does; check the URL",
                  call->url, status);
    else if (status != 200)
        reply_get_error(reply, error);
    else
        return reply;
    json_object_put(reply);
    return NULL;
}

static json_object *exchange(struct call *call, struct request_line line, struct error *error)
{
    json_object *reply = NULL;
    char *body = NULL;
    size_t length;

    if (strlen(line.target) > API_MOST_REQUEST_BYTES - HEADER_BYTES) {
        error_set_as(error, ERROR_TOO_LARGE,
                     "the request is longer than the server's limit of 16 KiB; write host "
                     "lists with ranges");
        return NULL;
    }

    char *identity = write_identity(call, line, error);
    if (identity == NULL)
        return NULL;
    call->body = memory_check(open_memstream(&body, &length));

    const bool is_answered = perform(call, line, identity, error);
    fclose(call->body);
    if (is_answered)
        reply = parse_reply(call, memory_check(body), error);
    free(body);
    free(identity);
    return reply;
}

json_object *remote_ask(const struct invocation *invocation, const struct api_read *read,
                        const char *method, struct error *error)
{
    struct call call = {.invocation = invocation, .url = memory_copy_text(invocation->server)};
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

json_object *remote_ask(const struct invocation *invocation, const struct api_read *read,
                        const char *method, struct error *error)
{
    (void)read, (void)method;
    error_set(error, "cannot ask %s: this gridlog was built without libcurl", invocation->server);
    return NULL;
}

#endif
