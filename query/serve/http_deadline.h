/*
 * Deadlines for HTTP connections. libmicrohttpd knows only idleness, which a byte now and then
 * defeats. Here a request must be whole in time, and when room is short, the connection that has
 * waited longest for one gives way. Any thread may call.
 */
#ifndef GRIDLOG_QUERY_SERVE_HTTP_DEADLINE_H
#define GRIDLOG_QUERY_SERVE_HTTP_DEADLINE_H

#include <stddef.h>
#include <stdint.h>

enum stage { STAGE_RECEIVING, STAGE_WORKING, STAGE_SENDING };

struct http_deadline;
struct watched;

struct http_deadline *http_deadline_open(size_t room, int64_t request_ms);
void http_deadline_close(struct http_deadline *patience);

/* A connection begins as receiving. Leave before its socket is closed. */
struct watched *http_deadline_join(struct http_deadline *patience, int socket);
void http_deadline_set_stage(struct http_deadline *patience, struct watched *watched,
                             enum stage stage);
void http_deadline_leave(struct http_deadline *patience, struct watched *watched);

/* Hangs up on those that are overdue. */
void http_deadline_sweep(struct http_deadline *patience);

#endif
