/* Limits how many API requests run at once, for each caller and in all. Thread-safe. */
#ifndef GRIDLOG_QUERY_SERVE_REQUEST_LIMIT_H
#define GRIDLOG_QUERY_SERVE_REQUEST_LIMIT_H

#include "query/api/access/caller.h"

#define REQUEST_LIMIT_EACH_AT_ONCE 4
#define REQUEST_LIMIT_EACH_WAITING 28
#define REQUEST_LIMIT_ALL_AT_ONCE 48

struct request_limit;

struct request_limit *request_limit_open(void);

/* Refuses the waiting requests, and all later ones. */
void request_limit_shut(struct request_limit *limit);

void request_limit_close(struct request_limit *limit);

/*
 * Waits for the caller's turn. False if it has too many requests, or the wait is too long. The
 * caller's address identifies the request until it leaves.
 */
MUST_CHECK bool request_limit_enter(struct request_limit *limit, const struct caller *caller);
void request_limit_leave(struct request_limit *limit, const struct caller *caller);

#endif
