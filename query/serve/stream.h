/* The live stream: one thread builds frames, and another sends them without blocking. */
#ifndef GRIDLOG_QUERY_SERVE_STREAM_H
#define GRIDLOG_QUERY_SERVE_STREAM_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

struct stream;

/*
 * One line of the stream, with its newline; free it. See gridlog-stream(5). If the store cannot be
 * read, this returns false, and the frame has no figures.
 */
MUST_CHECK bool frame_build(char **text, size_t *length, const char *db, int64_t elapsed_ms,
                            struct error *error);

/* It takes over the listening socket, and borrows the store's location. */
struct stream *stream_start(int listener, const char *db, size_t most_clients, struct error *error);

void stream_stop(struct stream *stream);

#endif
