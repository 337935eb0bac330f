/* Styled text, bars and sparklines on standard output; plain ASCII if that is no terminal. */
#ifndef GRIDLOG_QUERY_CLI_REPORT_TERMINAL_H
#define GRIDLOG_QUERY_CLI_REPORT_TERMINAL_H

#include "query/cli/format.h"

enum ink { INK_PLAIN, INK_BOLD, INK_FAINT, INK_GOOD, INK_WARNING, INK_BAD, INK_ACCENT };

struct terminal {
    bool has_colour;
    bool has_blocks;
    int width;
    int column;
};

struct terminal terminal_take(void);

/* Users' text must have been through format_value. */
void terminal_write(struct terminal *term, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same with word wrap; further lines begin at `indent`. */
void terminal_flow(struct terminal *term, enum ink ink, int indent, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Pads with blanks to that column, or with one blank if it has been reached. */
void terminal_tab(struct terminal *term, int column);
void terminal_end_line(struct terminal *term);

void terminal_bar(struct terminal *term, enum ink ink, double percent, int width);

/* An array, scaled from 0 to `top`, or to its greatest entry if that is more. Null is a gap. */
void terminal_sparkline(struct terminal *term, json_object *values, double top, int width);

/* To follow a heading: what the marks of a sparkline mean, unless they are bars. */
const char *terminal_sparkline_key(const struct terminal *term);

/* `unicode` if the terminal can show it. */
const char *terminal_pick(const struct terminal *term, const char *unicode, const char *ascii);

/* A member as text, cut to about this many characters. */
struct formatted terminal_text(json_object *object, const char *key, int most);

#endif
