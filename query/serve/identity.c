/* Authenticates a request by proxy header, MUNGE, bearer token or cookie; login and logout. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "query/api/access/credential.h"
#include "query/api/access/sessions.h"
#include "query/serve/exchange.h"

#define COOKIE "gridlog"
#define LONGEST_COOKIE_S (400 * DAY_MS / SECOND_MS)

static bool refuse_unauthorized(struct exchange *exchange, const char *why)
{
    exchange_refuse(exchange, MHD_HTTP_UNAUTHORIZED, "%s", why);
    exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"gridlog\"");
    return false;
}

/* An invalid name is the caller's fault (401); an unreadable access list is the server's (503). */
static bool fail_lookup(struct exchange *exchange, const struct error *error)
{
    if (*exchange->caller.name == '\0')
        return refuse_unauthorized(exchange, error->message);
    return exchange_fail(exchange, "the server cannot tell who may read what", error);
}

static bool admit_user(struct exchange *exchange, const char *name, enum proof proof)
{
    struct error error;

    return caller_as_user(&exchange->caller, exchange->site->config, name, proof, &error) ||
           fail_lookup(exchange, &error);
}

static bool admit_claims(struct exchange *exchange, const struct claims *claims)
{
    struct error error;

    if (claims->is_service &&
        !token_admit_service(&exchange->site->keys, claims, &exchange->caller, &error))
        return refuse_unauthorized(exchange, error.message);
    if (!claims->is_service && !admit_user(exchange, claims->name, PROOF_TOKEN))
        return false;
    exchange->caller.expires = claims->expires + SECOND_MS > TIME_MAX_MS ? ABSENT : claims->expires;
    return true;
}

static bool admit_bearer(struct exchange *exchange, const char *token)
{
    struct claims claims;
    struct error error;

    if (!token_read(&exchange->site->keys, token, &claims, &error))
        return refuse_unauthorized(exchange, error.message);
    if (claims.use != TOKEN_FOR_BEARER)
        return refuse_unauthorized(exchange,
                                   "this is from a login link or a cookie, and only for a browser; "
                                   "'gridlog token' prints the token apart from the link");
    return admit_claims(exchange, &claims);
}

/* Fails unless the request has the cookie of an open session. */
static bool read_cookie(const struct exchange *exchange, struct claims *claims, struct error *error)
{
    const struct keys *keys = &exchange->site->keys;
    const char *token =
        text_or_empty(MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, COOKIE));

    if (*token != '\0' && !token_read(keys, token, claims, error))
        return false;
    if (*token != '\0' && claims->use == TOKEN_FOR_COOKIE && sessions_is_open(keys, claims))
        return true;
    error_set(error, "you are not logged in; 'gridlog token' prints a link that does it");
    return false;
}

static bool admit_credential(struct exchange *exchange, const char *credential)
{
    const struct config *config = exchange->site->config;
    struct error error;
    int64_t uid;

    if (!credential_check(config, credential, (const char *const *)exchange->site->urls,
                          (struct request_line){exchange->method, exchange->target}, &uid, &error))
        return refuse_unauthorized(exchange, error.message);
    return caller_as_uid(&exchange->caller, config, uid, PROOF_MUNGE, &error) ||
           fail_lookup(exchange, &error);
}

static const char *after_scheme(const char *header, const char *scheme)
{
    const size_t length = strlen(scheme);

    if (strncasecmp(header, scheme, length) != 0 || header[length] != ' ')
        return NULL;
    return header + length + strspn(header + length, " ");
}

/* nginx fills $remote_user from a Basic header, whether or not it has checked the password. */
static bool admit_proxy_user(struct exchange *exchange, const char *user, const char *authorization)
{
    if (after_scheme(authorization, "Basic") == NULL)
        return admit_user(exchange, user, PROOF_PROXY);
    return exchange_refuse(exchange, MHD_HTTP_FORBIDDEN,
                           "the proxy passed a password on, so it may not have checked it; its "
                           "admin finds a config that does in " PKGDATADIR "/nginx/gridlog.conf");
}

bool identity_establish(struct exchange *exchange)
{
    const char *user = exchange->is_from_proxy ? exchange_header(exchange, "X-Remote-User") : NULL;
    const char *header = text_or_empty(exchange_header(exchange, "Authorization"));
    const char *credential = after_scheme(header, "MUNGE");
    const char *token = after_scheme(header, "Bearer");
    struct claims claims;
    struct error error;

    if (user != NULL && *user != '\0')
        return admit_proxy_user(exchange, user, header);
    if (credential != NULL)
        return admit_credential(exchange, credential);
    if (token != NULL)
        return admit_bearer(exchange, token);
    return read_cookie(exchange, &claims, &error) ? admit_claims(exchange, &claims)
                                                  : refuse_unauthorized(exchange, error.message);
}

static void set_cookie(struct exchange *exchange, const char *token, int64_t seconds)
{
    const bool is_secure = strncasecmp(exchange->site->urls[0], "https:", strlen("https:")) == 0;
    char *cookie = memory_printf(COOKIE "=%s; Max-Age=%" PRId64 "; HttpOnly; SameSite=Strict%s",
                                 token, seconds, is_secure ? "; Secure" : "");

    exchange_add_header(exchange, "Set-Cookie", cookie);
    free(cookie);
}

/* False after responding with a failure. */
static bool read_link(struct exchange *exchange, struct claims *claims)
{
    char *token = memory_copy_text(text_or_empty(
        MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "token")));
    struct error error;

    /* A name's plus sign arrives as a blank. */
    for (char *blank; (blank = strchr(token, ' ')) != NULL;)
        *blank = '+';

    const bool is_valid = token_read(&exchange->site->keys, token, claims, &error);
    free(token);
    return is_valid ? admit_claims(exchange, claims) : refuse_unauthorized(exchange, error.message);
}

/* Ends the browser's session, if it has one. False after responding with a failure. */
static bool end_session(struct exchange *exchange)
{
    struct claims claims;
    struct error error;

    return !read_cookie(exchange, &claims, &error) ||
           sessions_end(&exchange->site->keys, &claims, &error) ||
           exchange_fail(exchange, "the server cannot sign you out", &error);
}

/* False after responding with a failure. */
static bool begin_session(struct exchange *exchange, const struct claims *claims)
{
    struct error error;

    if (sessions_begin(&exchange->site->keys, claims, &error))
        return end_session(exchange);
    if (errno != ENOENT)
        return exchange_fail(exchange, "the server cannot sign you in", &error);
    return refuse_unauthorized(exchange,
                               "a login link works once, and this one was used or replaced; "
                               "'gridlog token' prints a new one");
}

/* It is relative, as the cookie has no path, so that both hold under a proxy's prefix. */
static void redirect(struct exchange *exchange, const char *location)
{
    exchange_give_json(exchange, MHD_HTTP_SEE_OTHER, reply_new());
    exchange_add_header(exchange, "Location", location);
}

/* For a browser, replaces the failure with the dashboard's address that explains it. */
static void explain_failure(struct exchange *exchange, const char *location)
{
    if (strstr(text_or_empty(exchange_header(exchange, "Accept")), "text/html") == NULL)
        return;
    MHD_destroy_response(exchange->response);
    redirect(exchange, exchange->status == MHD_HTTP_UNAUTHORIZED ? location : "./#/login/failed");
}

void identity_log_in(struct exchange *exchange)
{
    struct claims claims = {0}, current;
    struct error ignored;

    if (!exchange_need_method(exchange, "GET"))
        return;
    if (!read_link(exchange, &claims)) {
        const bool is_expired = claims.expires > 0 && claims.expires <= clock_wall_ms();

        explain_failure(exchange, is_expired ? "./#/login/expired" : "./#/login/invalid");
        return;
    }

    /* A HEAD, as from a link checker, does not use up the link, and its browser may open it again.
     */
    const bool begins =
        strcmp(exchange->method, "GET") == 0 &&
        !(read_cookie(exchange, &current, &ignored) && strcmp(current.id, claims.id) == 0);
    if (begins && !begin_session(exchange, &claims)) {
        explain_failure(exchange, "./#/login/used");
        return;
    }
    redirect(exchange, "./");
    if (begins) {
        claims.use = TOKEN_FOR_COOKIE;

        char *token = token_sign(&exchange->site->keys, &claims);
        set_cookie(
            exchange, token,
            number_min((claims.expires - clock_wall_ms()) / SECOND_MS + 1, LONGEST_COOKIE_S));
        free(token);
    }
}

void identity_log_out(struct exchange *exchange)
{
    if (!exchange_need_method(exchange, "POST") || !end_session(exchange))
        return;
    exchange_give_json(exchange, MHD_HTTP_OK, reply_new());
    set_cookie(exchange, "", 0);
}
