/* Recognizes the message of rsyslog's immark, which is sent only to make omprog start a program. */
#ifndef GRIDLOG_MODULE_IMMARK_H
#define GRIDLOG_MODULE_IMMARK_H

#include <string.h>

#include "lib/base/line_reader.h"

static inline bool immark_is_mark(struct raw_line line)
{
    static const char mark[] = "-- MARK --";
    const size_t length = strlen(mark);

    return line.length >= length && memcmp(line.bytes + line.length - length, mark, length) == 0;
}

#endif
