/*
 * Enforces deadlines on HTTP connections, as a trickle of bytes defeats libmicrohttpd's timeout.
 * That library has only an idle timeout. With too many connections, the one waiting longest is
 * closed. Thread-safe.
 */
#ifndef GRIDLOG_QUERY_SERVE_HTTP_DEADLINE_H
#define GRIDLOG_QUERY_SERVE_HTTP_DEADLINE_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/clock.h"

#define HTTP_SENDING_MS (2 * MINUTE_MS)

enum stage { STAGE_RECEIVING, STAGE_WORKING, STAGE_SENDING };

struct http_deadline;
struct http_connection;

struct http_deadline *http_deadline_open(size_t room, int64_t request_ms);
void http_deadline_close(struct http_deadline *deadlines);

/* A connection begins in STAGE_RECEIVING. Call http_deadline_leave before closing its socket. */
struct http_connection *http_deadline_join(struct http_deadline *deadlines, int socket);
void http_deadline_set_stage(struct http_deadline *deadlines, struct http_connection *tracked,
                             enum stage stage);
void http_deadline_leave(struct http_deadline *deadlines, struct http_connection *tracked);

/* Closes the connections that are overdue. */
void http_deadline_sweep(struct http_deadline *deadlines);

#endif
