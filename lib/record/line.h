/* A record as the text of one syslog line. */
#ifndef GRIDLOG_RECORD_LINE_H
#define GRIDLOG_RECORD_LINE_H

#include "lib/record/record.h"

/* From `v=` to `end`. With any syslog header it is within stock rsyslog's 8,096 bytes. */
#define LINE_MAX_BYTES 7680
#define LINE_TOO_LONG "the line is longer than the limit of 7,680 bytes"
#define LINE_SIZE (LINE_MAX_BYTES + 1)

/*
 * Writes the line, terminated but with no newline. Returns its length, or 0 if the line or one of
 * its texts would pass its limit: nothing is ever cut.
 */
MUST_CHECK size_t line_format(char line[LINE_SIZE], const struct record *record);

/* Percent-encodes a text as one word; NULL and "" give `-`. Returns 0 if it does not fit. */
MUST_CHECK size_t line_encode_text(char *word, size_t size, const char *text);

/* The reverse; `-` gives "". Fails on a broken escape, a NUL, or a text that does not fit. */
MUST_CHECK bool line_decode_text(char *text, size_t size, const char *word);

#endif
