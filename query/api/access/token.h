/*
 * Signs and verifies tokens, of the form USE~KIND~NAME~EXPIRES~ID~SIGNATURE, with HMAC-SHA256.
 * A user's bearer token is not stored. A service's is valid while the service's file holds its id.
 * A link and a cookie also need their files, see sessions.h.
 */
#ifndef GRIDLOG_QUERY_API_ACCESS_TOKEN_H
#define GRIDLOG_QUERY_API_ACCESS_TOKEN_H

#include "query/api/access/caller.h"
#include "query/api/access/keys.h"

#define TOKEN_SERVICE_PREFIX "service-"
#define TOKEN_ID_BYTES 8

/* Where it is good. It is signed too, so a link in a browser's history opens nothing else. */
enum token_use { TOKEN_FOR_BEARER, TOKEN_FOR_LINK, TOKEN_FOR_COOKIE };

struct claims {
    enum token_use use;
    bool is_service;
    char name[ACL_NAME_MAX + 1];
    int64_t expires; /* whole seconds, in ms; TIME_MAX_MS for never */
    char id[2 * TOKEN_ID_BYTES + 1];
};

/* Free it. */
char *token_sign(const struct keys *keys, const struct claims *claims);

/* Fails if it is altered or expired. */
MUST_CHECK bool token_read(const struct keys *keys, const char *token, struct claims *claims,
                           struct error *error);

/* What is on file for the service, or NULL. */
json_object *token_find_service(const struct keys *keys, const char *name);

/* Fails if the service's token was revoked. */
MUST_CHECK bool token_admit_service(const struct keys *keys, const struct claims *claims,
                                    struct caller *caller, struct error *error);

#endif
