/* Whether a user wants the weekly digest. One who does not has a file in the server's folder. */
#ifndef GRIDLOG_QUERY_API_ACCESS_DIGEST_CHOICE_H
#define GRIDLOG_QUERY_API_ACCESS_DIGEST_CHOICE_H

#include "query/api/access/caller.h"
#include "query/api/access/keys.h"
#include "query/api/reads.h"

extern const struct api_read api_digest;

/* Makes the request's choice, if it has one, and tells the user's. */
json_object *digest_choice_answer(const struct keys *keys, const struct caller *caller,
                                  const struct request *request, struct error *error);

/* `folder` is [serve] keys, which may be missing. */
MUST_CHECK bool digest_choice_read(const char *folder, const char *user, bool *is_wanted,
                                   struct error *error);

#endif
