/* Drawing on standard output: in colour and blocks for a terminal, and in plain ASCII for a pipe.
 */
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
void terminal_write(struct terminal *pen, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same, going on at `indent` of a new line before a word that does not fit. */
void terminal_flow(struct terminal *pen, enum ink ink, int indent, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Blanks up to that column; one blank if it has been reached. */
void terminal_tab(struct terminal *pen, int column);
void terminal_end_line(struct terminal *pen);

void terminal_bar(struct terminal *pen, enum ink ink, double percent, int width);

/* An array, scaled from 0 to `top`, or to its greatest entry if that is more. Null is a gap. */
void terminal_sparkline(struct terminal *pen, json_object *values, double top, int width);

/* The first if the terminal can show it. */
const char *terminal_pick(const struct terminal *pen, const char *unicode, const char *ascii);

/* A member as text, cut to about this many characters. */
struct formatted terminal_text(json_object *object, const char *key, int most);

#endif
