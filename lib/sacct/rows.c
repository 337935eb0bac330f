#include "lib/sacct/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/sacct/line_splitter.h"

#define MAX_LINES_ABOVE_HEADER 100
#define MAX_LINES_OF_ROW 1000

struct rows {
    struct rows_handlers handlers;
    struct line_splitter *splitter;
    struct header layout; /* of no columns, before the header */
    char padding;         /* what a spreadsheet that saw one column put after each line, or NUL */
    int64_t lines_above;
    int64_t joined;
    int64_t first_joined;
    struct pieces next;

    /* The row that the next line may continue. */
    struct {
        int64_t line; /* 0 if there is none */
        int lines;
        size_t length;
        size_t whole_length; /* when it first had every cell, or 0 */
        int64_t tail_line;   /* the first that came after that */
        int tail_lines;
        struct pieces pieces;
        char text[LINE_SPLITTER_MAX_LINE_BYTES + 1];
    } held;
};

static bool release(struct rows *rows, struct error *error)
{
    const int64_t line = rows->held.line;
    struct error why;
    struct row row;

    if (line == 0)
        return true;
    if (rows->joined == 0)
        rows->first_joined = rows->held.tail_line;
    rows->joined += rows->held.tail_lines;
    rows->held.line = 0;
    if (!header_fill_row(&rows->layout, &rows->held.pieces, rows->held.text, &row, &why))
        return rows->handlers.bad_row(rows->handlers.context, line, why.message, error);
    return rows->handlers.row(rows->handlers.context, line, &row, error);
}

/* Of the line that was cut into rows->next. */
static void hold(struct rows *rows, int64_t line, const char *text)
{
    const struct pieces spare = rows->held.pieces;

    rows->held.pieces = rows->next;
    rows->next = spare;
    rows->held.line = line;
    rows->held.lines = 1;
    rows->held.tail_line = rows->held.tail_lines = 0;
    rows->held.length = (size_t)(stpcpy(rows->held.text, text) - rows->held.text);
    rows->held.whole_length =
        header_is_whole(&rows->layout, &rows->held.pieces) ? rows->held.length : 0;
}

static void join(struct rows *rows, int64_t line, const char *text)
{
    char *end = stpcpy(stpcpy(rows->held.text + rows->held.length, "\n"), text);

    rows->held.length = (size_t)(end - rows->held.text);
    rows->held.lines++;
    header_cut(&rows->layout, rows->held.text, &rows->held.pieces);
    if (rows->held.whole_length > 0 && rows->held.tail_lines++ == 0)
        rows->held.tail_line = line;
    if (rows->held.whole_length == 0 && header_is_whole(&rows->layout, &rows->held.pieces))
        rows->held.whole_length = rows->held.length;
}

static bool is_blank(const struct pieces *pieces)
{
    for (size_t i = 0; i < pieces->list.count; i++) {
        if (pieces->list.items[i].text[strspn(pieces->list.items[i].text, " \t")] != '\0')
            return false;
    }
    return true;
}

static bool continues_held(const struct rows *rows, const char *text)
{
    const struct header *layout = &rows->layout;
    const struct pieces *held = &rows->held.pieces;
    const bool has_every_cell = rows->next.list.count >= layout->count;

    if (rows->held.line == 0 || (has_every_cell && rows->held.whole_length > 0) ||
        rows->held.lines >= MAX_LINES_OF_ROW || !header_may_continue(layout, held) ||
        rows->held.length + 1 + strlen(text) > LINE_SPLITTER_MAX_LINE_BYTES)
        return false;
    if (header_is_whole(layout, held))
        return !is_blank(&rows->next) && !header_sees_row(layout, &rows->next);
    if (!has_every_cell || !header_sees_row(layout, &rows->next))
        return true;
    return column_is_free(layout->columns[0]) && held->list.count < layout->count &&
           !header_sees_row(layout, held);
}

/*
 * A spreadsheet that did not split at the delimiter saves each line as one cell, or pads it.
 * Returns whether the text was changed.
 */
static bool unwrap(const struct rows *rows, char *text)
{
    const size_t padded_length = strlen(text);
    size_t length = padded_length;

    while (length > 0 && text[length - 1] == rows->padding)
        text[--length] = '\0';
    if (rows->layout.has_quoting || column_is_free(rows->layout.columns[0]) || length < 2 ||
        *text != '"' || text[length - 1] != '"' || strstr(text, rows->layout.delimiter) == NULL)
        return length < padded_length;

    char *to = text;
    for (const char *from = text + 1; from < text + length - 1; from += 1 + (*from == '"'))
        *to++ = *from;
    *to = '\0';
    return true;
}

static bool take_header(struct rows *rows, int64_t line, const char *text,
                        const struct header *layout, struct error *error)
{
    const char last = text[strlen(text) - 1];

    /* What lay between the last row and this header was its title. */
    if (rows->held.line != 0 && rows->held.tail_lines > 0) {
        rows->held.text[rows->held.whole_length] = '\0';
        rows->held.tail_lines = 0;
        header_cut(&rows->layout, rows->held.text, &rows->held.pieces);
    }
    if (!release(rows, error))
        return false;
    rows->layout = *layout;
    rows->padding = '\0';
    if ((last == ',' || last == ';') && strchr(layout->delimiter, last) == NULL)
        rows->padding = last;
    return rows->handlers.header(rows->handlers.context, line, layout, error);
}

static bool lacks_header(struct error *error)
{
    return error_set(error, "no header names sacct's columns, as JobID|State|Submit does; "
                            "dump with --parsable2 and without --noheader");
}

static bool skip_title(struct rows *rows, int64_t line, const char *text, struct error *error)
{
    if (line == 1 && (strncmp(text, "PK\3\4", 4) == 0 || strncmp(text, "\xd0\xcf\x11\xe0", 4) == 0))
        return error_set(error, "this is a workbook or a zip file, not text; save it as CSV");
    if (strncmp(text, "---", 3) == 0 && strstr(text, "- -") != NULL)
        return error_set(error, "this is sacct's table for people, which cuts values short; "
                                "dump with --parsable2");
    return ++rows->lines_above <= MAX_LINES_ABOVE_HEADER || lacks_header(error);
}

/* Of a line that was cut into rows->next. A long delimiter is there to keep users' texts out. */
static bool is_later_header(const struct rows *rows, const char *text, struct header *layout)
{
    return !header_sees_row(&rows->layout, &rows->next) && strstr(text, "sacct ") == NULL &&
           header_read_header(layout, text) &&
           (layout->has[COLUMN_JOB_ID] || layout->has[COLUMN_JOB_ID_RAW]) &&
           (rows->layout.delimiter[1] == '\0' ||
            strcmp(layout->delimiter, rows->layout.delimiter) == 0);
}

static bool take_line(void *context, int64_t line, char *text, struct error *error)
{
    struct rows *rows = context;
    struct header layout;

    if (text == NULL && rows->layout.count == 0)
        return lacks_header(error);
    if (text == NULL)
        return release(rows, error) &&
               rows->handlers.bad_row(rows->handlers.context, line,
                                      "it is longer than the limit of 1 MiB", error);
    if (rows->layout.count == 0)
        return header_read_header(&layout, text) ? take_header(rows, line, text, &layout, error)
                                                 : skip_title(rows, line, text, error);
    if (strcmp(text, "```") == 0)
        return true;
    header_cut(&rows->layout, text, &rows->next);
    if (is_later_header(rows, text, &layout))
        return take_header(rows, line, text, &layout, error);
    if (unwrap(rows, text))
        header_cut(&rows->layout, text, &rows->next);
    if (continues_held(rows, text)) {
        join(rows, line, text);
    } else if (!is_blank(&rows->next)) {
        if (!release(rows, error))
            return false;
        hold(rows, line, text);
    }
    return true;
}

struct rows *rows_open(const struct rows_handlers *handlers)
{
    struct rows *rows = memory_zeroed(1, sizeof *rows);

    rows->handlers = *handlers;
    rows->splitter = line_splitter_open(take_line, rows);
    return rows;
}

bool rows_feed(struct rows *rows, const char *bytes, size_t length, struct error *error)
{
    return line_splitter_feed(rows->splitter, bytes, length, error);
}

bool rows_finish(struct rows *rows, struct error *error)
{
    if (!line_splitter_finish(rows->splitter, error))
        return false;
    if (rows->layout.count > 0)
        return release(rows, error);
    return rows->lines_above > 0 ? lacks_header(error) : error_set(error, "it is empty");
}

int64_t rows_count_joined(const struct rows *rows, int64_t *first_line)
{
    *first_line = rows->first_joined;
    return rows->joined;
}

void rows_close(struct rows *rows)
{
    line_splitter_close(rows->splitter);
    header_free_pieces(&rows->held.pieces);
    header_free_pieces(&rows->next);
    free(rows);
}
