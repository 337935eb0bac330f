/*
 * Writes a reply as JSON, whole or while its long list is still being made. Then the first line
 * ends with the list's "[", each row has a line, and the last line begins with "]". A reply that
 * fails meanwhile is left unclosed, so that no parser takes it for whole.
 */
#ifndef GRIDLOG_QUERY_API_REPLY_WRITER_H
#define GRIDLOG_QUERY_API_REPLY_WRITER_H

#include <stdio.h>

#include "query/api/reply.h"

struct reply_writer {
    FILE *out;
    bool is_indented;
    char list[32]; /* the key of the list; empty until rows were written */
};

/* A row_sink, whose context is a writer. */
void reply_write_rows(void *context, json_object *reply, const char *list);

/* Writes all that is not yet written. */
void reply_write(struct reply_writer *writer, json_object *reply);

#endif
