/* Shares the store among callers, so that none can use it up. Any thread may call. */
#ifndef GRIDLOG_QUERY_SERVE_REQUEST_LIMIT_H
#define GRIDLOG_QUERY_SERVE_REQUEST_LIMIT_H

#include "query/api/access/caller.h"

#define REQUEST_LIMIT_EACH_AT_ONCE 4
#define REQUEST_LIMIT_EACH_WAITING 28
#define REQUEST_LIMIT_ALL_AT_ONCE 48

struct request_limit;
struct pass;

struct request_limit *request_limit_open(void);

/* Turns away those that wait, and all that come. */
void request_limit_shut(struct request_limit *gate);

void request_limit_close(struct request_limit *gate);

/* Waits for the caller's turn. NULL if it has too many requests, or the wait is too long. */
struct pass *request_limit_enter(struct request_limit *gate, const struct caller *caller);
void request_limit_leave(struct request_limit *gate, struct pass *pass);

#endif
