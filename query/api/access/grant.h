/* Issues, lists and revokes tokens, for `gridlog token` and its route. See gridlog-token(1). */
#ifndef GRIDLOG_QUERY_API_ACCESS_GRANT_H
#define GRIDLOG_QUERY_API_ACCESS_GRANT_H

#include "query/api/access/token.h"
#include "query/api/reads.h"

/* Not in the table of reads: it is a POST, and grant_answer answers it. */
extern const struct api_read api_token;

struct token_issuer {
    const struct config *config;
    const struct keys *keys;
    const struct caller *caller;
    const char *url; /* for the login link */
};

json_object *grant_answer(struct token_issuer *issuer, const struct request *request,
                          struct error *error);

#endif
