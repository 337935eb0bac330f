/*
 * MUNGE credentials. One is good once, for one request to one URL, and only the server's user can
 * decode it. So whoever is handed one can use it for nothing else, in gridlog or in Slurm.
 */
#ifndef GRIDLOG_QUERY_API_ACCESS_CREDENTIAL_H
#define GRIDLOG_QUERY_API_ACCESS_CREDENTIAL_H

#include "lib/config/config.h"

struct errand {
    const char *method;
    const char *target; /* from /api on, with the query, as it is sent */
};

/* Free it. */
char *credential_make(const struct config *config, const char *url, struct errand errand,
                      struct error *error);

/* The server's URLs end in NULL. */
MUST_CHECK bool credential_check(const struct config *config, const char *credential,
                                 const char *const *urls, struct errand errand, int64_t *uid,
                                 struct error *error);

#endif
