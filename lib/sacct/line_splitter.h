/* Cuts a stream of bytes into lines: UTF-8 or UTF-16, with the line ends of any system. */
#ifndef GRIDLOG_SACCT_LINE_SPLITTER_H
#define GRIDLOG_SACCT_LINE_SPLITTER_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

#define LINE_SPLITTER_MAX_LINE_BYTES ((size_t)1 << 20)

/* The text has no line end, byte-order mark or NUL; it is NULL for a line past the limit. */
typedef bool line_splitter_visitor(void *context, int64_t number, char *text, struct error *error);

struct line_splitter;

struct line_splitter *line_splitter_open(line_splitter_visitor *visit, void *context);

/* Both fail when the visitor does. */
MUST_CHECK bool line_splitter_feed(struct line_splitter *splitter, const char *bytes, size_t length,
                                   struct error *error);
MUST_CHECK bool line_splitter_finish(struct line_splitter *splitter, struct error *error);

void line_splitter_close(struct line_splitter *splitter);

#endif
