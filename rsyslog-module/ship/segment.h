/*
 * Defines the format of the spool's files, apart from any reading or writing.
 * A file is SEGMENT_HEADER and then entries: a line's CRC-32 as 8 hexadecimal digits, a blank, the
 * line and a newline.
 */
#ifndef GRIDLOG_SHIP_SEGMENT_H
#define GRIDLOG_SHIP_SEGMENT_H

#include "lib/base/line_reader.h"

#define SEGMENT_HEADER "gridlog spool 1\n"

/* Over rsyslog's own limit for a message. A line that is cut loses its `end`, and is set aside. */
#define SEGMENT_LONGEST_LINE 8192
#define SEGMENT_LONGEST_ENTRY (9 + SEGMENT_LONGEST_LINE + 1)

enum segment_item {
    SEGMENT_LINE,
    SEGMENT_OWN_HEADER,
    SEGMENT_OTHER_HEADER, /* of another version of the format */
    SEGMENT_DAMAGE,
    SEGMENT_UNFINISHED, /* no newline, so nothing was taken */
};

/* How far the spool is delivered. Its file is one entry, of these four numbers. */
struct bookmark {
    int64_t settled;      /* no line before this position needs sending again */
    int64_t confirmed[2]; /* how far two connections, long apart, had lines acknowledged */
    int64_t confirmed_at; /* the steady time of the later one */
};

/* A position as text is always this long. */
#define SEGMENT_DIGITS 18

/* The line has no newline, and is no longer than SEGMENT_LONGEST_LINE. Returns the length. */
size_t segment_encode(char entry[SEGMENT_LONGEST_ENTRY], struct raw_line line);

/* Takes one item off the front of `rest`, which may hold any bytes. A line points into those. */
enum segment_item segment_decode(struct raw_line *rest, struct raw_line *line);

/* Reads SEGMENT_DIGITS bytes. */
bool segment_decode_position(const char *digits, int64_t *position);

/* Always of one length, which it returns. */
size_t segment_encode_bookmark(char entry[SEGMENT_LONGEST_ENTRY], const struct bookmark *bookmark);

/* All zeros if it is damaged. */
struct bookmark segment_decode_bookmark(struct raw_line bytes);

#endif
