/* Formats the values of a reply for the terminal: units, local times and sparklines. */
#ifndef GRIDLOG_QUERY_CLI_FORMAT_H
#define GRIDLOG_QUERY_CLI_FORMAT_H

#include "query/api/reply.h"

enum look {
    LOOK_TEXT,
    LOOK_ID,   /* a text that a table cuts last, and in the middle */
    LOOK_PATH, /* one that it never cuts */
    LOOK_NUMBER,
    LOOK_PERCENT,
    LOOK_WHOLE_PERCENT,
    LOOK_WHOLE,
    LOOK_DECIMAL, /* with two decimals */
    LOOK_KWH,     /* of joules */
    LOOK_BYTES,
    LOOK_US,
    LOOK_MS,
    LOOK_SECONDS,
    LOOK_HOURS, /* of seconds */
    LOOK_TIME,  /* local, without the zone */
};

/* Returned by value, so that one printf can take several. */
struct formatted {
    char text[640];
};

/* Null is `-`, and so is an empty text. Control characters are made visible. */
struct formatted format_value(json_object *value, enum look look);
struct formatted format_member(json_object *object, const char *key, enum look look);

/* The same for a text of any length. Free it. */
char *format_escape(const char *text);

/* The local zone's abbreviation at that time. */
struct formatted format_zone(json_object *time);

enum look format_look_of(const struct field *field);

static inline bool format_is_number(enum look look)
{
    return look >= LOOK_NUMBER && look != LOOK_TIME;
}

/* How wide a table may be: 100 columns, or those of a wider terminal. */
int format_width(void);

/* Whether standard output is a terminal. */
bool format_can_draw(void);

#define SPARKLINE_WIDTH 60

/*
 * Draws `count` entries of a column from `first`, scaled from 0 to their greatest. An entry that
 * is null, or whose entry in `samples` (which may be NULL) is 0, is a gap. Where several share a
 * character it shows their greatest.
 */
struct formatted format_sparkline(json_object *column, json_object *samples, size_t first,
                                  size_t count);

/* The greatest of the same entries, or null. */
json_object *format_greatest(json_object *column, json_object *samples, size_t first, size_t count);

#endif
