#include "lib/sacct/rows.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/line_reader.h"
#include "lib/base/number.h"

#define MAX_LINE_BYTES ((size_t)1 << 20)
#define MAX_LINES_ABOVE_HEADER 100
#define MAX_LINES_OF_ROW 1000

struct rows {
    struct rows_handlers handlers;
    iconv_t utf16; /* NULL unless the dump begins with UTF-16's byte-order mark */
    bool has_begun;
    char undecoded[4096];
    size_t undecoded_length;
    struct line_reader *lines;
    struct header header; /* of no columns, before the header */
    char padding;         /* what a spreadsheet that saw one column put after each line, or NUL */
    int64_t lines_above;
    const char *other_form; /* sacct's option, if those lines look like its output, or NULL */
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
        char text[MAX_LINE_BYTES + 1];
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
    if (!header_fill_row(&rows->header, &rows->held.pieces, rows->held.text, &row, &why))
        return rows->handlers.bad_row(rows->handlers.context, line, why.message, error);
    return rows->handlers.row(rows->handlers.context, line, &row, error);
}

/* Makes the line that was split into rows->next the held row. */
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
        header_is_whole(&rows->header, &rows->held.pieces) ? rows->held.length : 0;
}

static void join(struct rows *rows, int64_t line, const char *text)
{
    char *end = stpcpy(stpcpy(rows->held.text + rows->held.length, "\n"), text);

    rows->held.length = (size_t)(end - rows->held.text);
    rows->held.lines++;
    header_cut(&rows->header, rows->held.text, &rows->held.pieces);
    if (rows->held.whole_length > 0 && rows->held.tail_lines++ == 0)
        rows->held.tail_line = line;
    if (rows->held.whole_length == 0 && header_is_whole(&rows->header, &rows->held.pieces))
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
    const struct header *header = &rows->header;
    const struct pieces *held = &rows->held.pieces;
    const bool has_every_cell = rows->next.list.count >= header->count;

    if (rows->held.line == 0 || (has_every_cell && rows->held.whole_length > 0) ||
        rows->held.lines >= MAX_LINES_OF_ROW || !header_may_continue(header, held) ||
        rows->held.length + 1 + strlen(text) > MAX_LINE_BYTES)
        return false;
    if (header_is_whole(header, held))
        return !is_blank(&rows->next) && !header_is_row_start(header, &rows->next);
    if (!has_every_cell || !header_is_row_start(header, &rows->next))
        return true;
    return column_is_free_text(header->columns[0]) && held->list.count < header->count &&
           !header_is_row_start(header, held);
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
    if (rows->header.has_quoting || column_is_free_text(rows->header.columns[0]) || length < 2 ||
        *text != '"' || text[length - 1] != '"' || strstr(text, rows->header.delimiter) == NULL)
        return length < padded_length;

    char *to = text;
    for (const char *from = text + 1; from < text + length - 1; from += 1 + (*from == '"'))
        *to++ = *from;
    *to = '\0';
    return true;
}

static bool take_header(struct rows *rows, int64_t line, const char *text,
                        const struct header *header, struct error *error)
{
    const char last = text[strlen(text) - 1];

    /* What lay between the last row and this header was its title. */
    if (rows->held.line != 0 && rows->held.tail_lines > 0) {
        rows->held.text[rows->held.whole_length] = '\0';
        rows->held.tail_lines = 0;
        header_cut(&rows->header, rows->held.text, &rows->held.pieces);
    }
    if (!release(rows, error))
        return false;
    rows->header = *header;
    rows->padding = '\0';
    if ((last == ',' || last == ';') && strchr(header->delimiter, last) == NULL)
        rows->padding = last;
    return rows->handlers.header(rows->handlers.context, line, header, error);
}

static void note_other_form(struct rows *rows, const char *text)
{
    if (rows->other_form == NULL && *text == '{')
        rows->other_form = "--json";
    if (rows->other_form == NULL &&
        (strncmp(text, "%YAML", 5) == 0 || strncmp(text, "jobs:", 5) == 0))
        rows->other_form = "--yaml";
}

static bool lacks_header(const struct rows *rows, struct error *error)
{
    if (rows->other_form != NULL)
        return error_set(error,
                         "this looks like the output of sacct %s, which is not read; dump with "
                         "--parsable2, as gridlog-import(1) shows",
                         rows->other_form);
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
    return ++rows->lines_above <= MAX_LINES_ABOVE_HEADER || lacks_header(rows, error);
}

/* Of the line in rows->next. A long delimiter may not change, so no job name can fake a header. */
static bool is_later_header(const struct rows *rows, const char *text, struct header *header)
{
    return !header_is_row_start(&rows->header, &rows->next) && strstr(text, "sacct ") == NULL &&
           header_parse(header, text) &&
           (header->has[COLUMN_JOB_ID] || header->has[COLUMN_JOB_ID_RAW]) &&
           (rows->header.delimiter[1] == '\0' ||
            strcmp(header->delimiter, rows->header.delimiter) == 0);
}

static bool take_line(struct rows *rows, size_t length, struct error *error)
{
    const int64_t line = rows->lines->number;
    char *text = rows->lines->text.items;
    struct header header;

    if (rows->header.count == 0)
        note_other_form(rows, text);
    if (length > MAX_LINE_BYTES && rows->header.count == 0)
        return lacks_header(rows, error);
    if (length > MAX_LINE_BYTES)
        return release(rows, error) &&
               rows->handlers.bad_row(rows->handlers.context, line,
                                      "it is longer than the limit of 1 MiB", error);
    while (length > 0 && text[length - 1] == '\r')
        text[--length] = '\0';
    if (rows->header.count == 0)
        return header_parse(&header, text) ? take_header(rows, line, text, &header, error)
                                           : skip_title(rows, line, text, error);
    if (strcmp(text, "```") == 0)
        return true;
    header_cut(&rows->header, text, &rows->next);
    if (is_later_header(rows, text, &header))
        return take_header(rows, line, text, &header, error);
    if (unwrap(rows, text))
        header_cut(&rows->header, text, &rows->next);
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
    rows->lines = line_reader_open(MAX_LINE_BYTES + 1, LINES_END_AT_CR_UNTIL_LF);
    return rows;
}

/* Moves the undecoded bytes to the line reader, as UTF-8 without zero bytes. */
static void decode(struct rows *rows)
{
    char *const chunk = rows->lines->chunk;
    char *from = rows->undecoded;
    char *end = chunk;
    ssize_t kept = 0;

    if (rows->utf16 != NULL) {
        iconv(rows->utf16, &from, &rows->undecoded_length, &end,
              &(size_t){LINE_READER_CHUNK_BYTES});
        memmove(rows->undecoded, from, rows->undecoded_length);
    } else {
        end = mempcpy(chunk, from, rows->undecoded_length);
        rows->undecoded_length = 0;
    }
    for (const char *each = chunk; each < end; each++) {
        if (*each != '\0')
            chunk[kept++] = *each;
    }
    line_reader_filled(rows->lines, kept);
}

static bool choose_encoding(struct rows *rows, struct error *error)
{
    rows->has_begun = true;
    if (memcmp(rows->undecoded, "\xff\xfe", 2) != 0 && memcmp(rows->undecoded, "\xfe\xff", 2) != 0)
        return true;

    iconv_t utf16 = iconv_open("UTF-8//IGNORE", "UTF-16");
    if ((intptr_t)utf16 == -1)
        return error_set(error, "this system cannot read UTF-16; save the file as UTF-8");
    rows->utf16 = utf16;
    return true;
}

bool rows_feed(struct rows *rows, const char *bytes, size_t length, struct error *error)
{
    for (size_t taken; length > 0; bytes += taken, length -= taken) {
        taken = (size_t)number_min((int64_t)length,
                                   (int64_t)(sizeof rows->undecoded - rows->undecoded_length));
        memcpy(rows->undecoded + rows->undecoded_length, bytes, taken);
        rows->undecoded_length += taken;
        if (!rows->has_begun && rows->undecoded_length < 2)
            continue;
        if (!rows->has_begun && !choose_encoding(rows, error))
            return false;
        decode(rows);
        for (struct raw_line line; line_reader_next(rows->lines, &line);) {
            if (!take_line(rows, line.length, error))
                return false;
        }
    }
    return true;
}

bool rows_finish(struct rows *rows, struct error *error)
{
    struct raw_line line;

    if (line_reader_rest(rows->lines, &line) && !take_line(rows, line.length, error))
        return false;
    if (rows->header.count > 0)
        return release(rows, error);
    return rows->lines_above > 0 ? lacks_header(rows, error) : error_set(error, "it is empty");
}

int64_t rows_count_joined(const struct rows *rows, int64_t *first_line)
{
    *first_line = rows->first_joined;
    return rows->joined;
}

void rows_close(struct rows *rows)
{
    if (rows->utf16 != NULL)
        iconv_close(rows->utf16);
    line_reader_close(rows->lines);
    header_free_pieces(&rows->held.pieces);
    header_free_pieces(&rows->next);
    free(rows);
}
