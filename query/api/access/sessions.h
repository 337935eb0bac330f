/*
 * Tracks login links and browsers' sessions, each by an empty file in the server's folder.
 * Each is valid only while its file exists. Signing in renames a link's file to a session's, and
 * signing out removes that, so neither a restart nor a wrong clock can bring one back.
 */
#ifndef GRIDLOG_QUERY_API_ACCESS_SESSIONS_H
#define GRIDLOG_QUERY_API_ACCESS_SESSIONS_H

#include "query/api/access/token.h"

/* Of each user's unused links, and of their sessions. Those that expire first make room. */
#define SESSIONS_MOST_EACH 32

MUST_CHECK bool sessions_add_link(const struct keys *keys, const struct claims *claims,
                                  struct error *error);

/* Uses up the link. If it was used before, that is a failure with errno ENOENT. */
MUST_CHECK bool sessions_begin(const struct keys *keys, const struct claims *claims,
                               struct error *error);

bool sessions_is_open(const struct keys *keys, const struct claims *claims);

/* A session that has already ended is no failure. */
MUST_CHECK bool sessions_end(const struct keys *keys, const struct claims *claims,
                             struct error *error);

#endif
