#include "query/api/access/token.h"

#include <gnutls/crypto.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/times.h"

#define DIGEST_BYTES 32
#define PARTS 6

static const char *const uses[] = {
    [TOKEN_FOR_BEARER] = "gl1", [TOKEN_FOR_LINK] = "gl1link", [TOKEN_FOR_COOKIE] = "gl1cookie"};

char *token_sign(const struct keys *keys, const struct claims *claims)
{
    char *text = memory_printf("%s~%s~%s~%" PRId64 "~%s", uses[claims->use],
                               claims->is_service ? "service" : "user", claims->name,
                               claims->expires / SECOND_MS, claims->id);
    unsigned char digest[DIGEST_BYTES];
    char signature[2 * DIGEST_BYTES + 1];

    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, keys->secret, sizeof keys->secret, text, strlen(text),
                         digest) != 0)
        abort();
    keys_to_hex(signature, digest, sizeof digest);

    char *token = memory_printf("%s~%s", text, signature);
    free(text);
    return token;
}

static bool split(const char *token, struct claims *claims)
{
    char *copy = memory_copy_text(token);
    char *rest = copy;
    const char *parts[PARTS];
    int64_t seconds = 0;

    for (size_t i = 0; i < PARTS; i++)
        parts[i] = text_or_empty(strsep(&rest, "~"));

    const bool is_sound = number_parse(parts[3], 0, &seconds) && seconds <= TIME_MAX_MS / SECOND_MS;
    claims->use = TOKEN_FOR_COOKIE;
    while (claims->use > TOKEN_FOR_BEARER && strcmp(parts[0], uses[claims->use]) != 0)
        claims->use--;
    claims->is_service = strcmp(parts[1], "service") == 0;
    claims->expires = is_sound ? seconds * SECOND_MS : 0;
    snprintf(claims->name, sizeof claims->name, "%s", parts[2]);
    snprintf(claims->id, sizeof claims->id, "%s", parts[4]);
    free(copy);
    return is_sound;
}

bool token_read(const struct keys *keys, const char *token, struct claims *claims,
                struct error *error)
{
    char *expected = split(token, claims) ? token_sign(keys, claims) : NULL;
    const bool is_valid = expected != NULL && strlen(expected) == strlen(token) &&
                          gnutls_memcmp(expected, token, strlen(token)) == 0;
    char when[TIME_TEXT_SIZE];

    free(expected);
    if (!is_valid)
        return error_set(error, "the token is not this server's, or is cut or altered; "
                                "'gridlog token' makes a new one");
    time_format_utc(when, claims->expires);
    return clock_wall_ms() < claims->expires ||
           error_set(error, "the token expired at %s; 'gridlog token' makes a new one", when);
}

json_object *token_find_service(const struct keys *keys, const char *name)
{
    char *file = memory_printf(TOKEN_SERVICE_PREFIX "%s", name);
    char *text = acl_takes_name(name) ? keys_read(keys, file) : NULL;
    json_object *service = text != NULL ? json_tokener_parse(text) : NULL;

    free(text);
    free(file);
    return service;
}

bool token_admit_service(const struct keys *keys, const struct claims *claims,
                         struct caller *caller, struct error *error)
{
    json_object *service = token_find_service(keys, claims->name);
    const bool is_current = strcmp(text_or_empty(reply_get_text(service, "id")), claims->id) == 0;
    enum role role = ROLE_OPERATOR;

    while (role > ROLE_SUMMARY &&
           strcmp(role_names[role], text_or_empty(reply_get_text(service, "role"))) != 0)
        role--;
    if (is_current)
        caller_as_service(caller, claims->name, role,
                          text_or_empty(reply_get_text(service, "cluster")));
    json_object_put(service);
    return is_current || error_set(error, "the token of the service %s was revoked", claims->name);
}
