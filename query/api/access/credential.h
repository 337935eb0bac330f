/*
 * Makes and checks MUNGE credentials, each of which is valid once, for one request to one URL.
 * Only the server's user can decode one, so it cannot be reused in gridlog or in Slurm.
 */
#ifndef GRIDLOG_QUERY_API_ACCESS_CREDENTIAL_H
#define GRIDLOG_QUERY_API_ACCESS_CREDENTIAL_H

#include "lib/config/config.h"

struct request_line {
    const char *method;
    const char *target; /* from /api on, with the query, as it is sent */
};

/* Free it. */
char *credential_make(const struct config *config, const char *url, struct request_line line,
                      struct error *error);

/* The server's URLs end in NULL. */
MUST_CHECK bool credential_check(const struct config *config, const char *credential,
                                 const char *const *urls, struct request_line line, int64_t *uid,
                                 struct error *error);

#endif
