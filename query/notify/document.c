#include "query/notify/document.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

#define TEXT_WIDTH 76
#define BAR_WIDTH 10
#define MOST_COLUMNS 8

/* Mail readers drop style sheets, so each element carries its own style. */
#define MUTED "color:#5f6b7e;"
#define BLUE "#225ccb"
#define AMBER "#e08a0b"
#define LINE "#e4e8ee"

static const struct {
    const char *tag, *style;
} blocks[] = {
    [BLOCK_TITLE] = {"h1", "font-size:21px;line-height:1.3;margin:0 0 12px"},
    [BLOCK_HEADING] = {"h2", "font-size:17px;margin:26px 0 8px"},
    [BLOCK_FINDING] = {"h2", "font-size:16px;margin:24px 0 8px;padding-left:10px;"
                             "border-left:4px solid " AMBER},
    [BLOCK_PARAGRAPH] = {"p", "margin:8px 0"},
    [BLOCK_NOTE] = {"p", "margin:8px 0;font-size:13px;" MUTED},
    [BLOCK_CODE] = {"pre", "margin:10px 0;padding:10px 12px;background:#f4f6f9;border-radius:6px;"
                           "font:13px/1.5 Menlo,Consolas,monospace;white-space:pre-wrap"},
};

struct document *document_open(void)
{
    struct document *document = memory_zeroed(1, sizeof *document);

    document->text_out = memory_check(open_memstream(&document->text, &document->text_length));
    document->html_out = memory_check(open_memstream(&document->html, &document->html_length));
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\"></head>\n"
          "<body style=\"margin:0;background:#ffffff\">\n"
          "<div style=\"max-width:660px;padding:20px 16px;color:#182130;overflow-wrap:break-word;"
          "font:15px/1.5 -apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif\">\n",
          document->html_out);
    return document;
}

PRINTF_LIKE(1, 0) static char *print_visibly(const char *format, va_list arguments)
{
    char *raw;
    const int length = vasprintf(&raw, format, arguments);

    memory_check(length >= 0 ? raw : NULL);

    char *visible = memory_zeroed(TEXT_ESCAPED_SIZE((size_t)length), 1);
    text_escape(visible, TEXT_ESCAPED_SIZE((size_t)length), raw, TEXT_FOR_TERMINAL);
    free(raw);
    return visible;
}

static void put_html(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&\"'", *text) != NULL)
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

static int count_characters(const char *text, size_t length)
{
    int count = 0;

    for (size_t i = 0; i < length; i++)
        count += ((unsigned char)text[i] & 0xc0) != 0x80;
    return count;
}

/* Wraps at blanks, and ends the line. Returns the width of the last. */
static int put_wrapped(FILE *out, const char *text, int indent)
{
    int column = indent;

    for (size_t length; *(text += strspn(text, " ")) != '\0'; text += length) {
        const int width = count_characters(text, length = strcspn(text, " "));

        if (column > indent && column + 1 + width > TEXT_WIDTH)
            fprintf(out, "\n%*s", column = indent, "");
        else if (column > indent)
            column += fprintf(out, " ");
        fwrite(text, 1, length, out);
        column += width;
    }
    fputc('\n', out);
    return column;
}

static void repeat(FILE *out, char mark, int times)
{
    for (int i = 0; i < times; i++)
        fputc(mark, out);
}

static void separate(struct document *document)
{
    if (ftell(document->text_out) > 0)
        fputc('\n', document->text_out);
}

static bool ends_row(const struct document *document, size_t i)
{
    return i + 1 == document->table.count || document->table.items[i + 1].flags & CELL_STARTS_ROW;
}

static int cell_width(const struct cell *cell)
{
    return isnan(cell->bar) ? count_characters(cell->text, strlen(cell->text)) : BAR_WIDTH;
}

static void put_text_cell(FILE *out, const struct cell *cell)
{
    if (isnan(cell->bar)) {
        fputs(cell->text, out);
        return;
    }

    const int filled = (int)fmax(round(fmin(cell->bar, 100) * BAR_WIDTH / 100), cell->bar >= 0.5);
    repeat(out, '#', filled);
    repeat(out, '.', BAR_WIDTH - filled);
}

static void put_text_table(const struct document *document)
{
    FILE *out = document->text_out;
    int widths[MOST_COLUMNS] = {0};
    int column = 0, start = 0, written = 0;

    for (size_t i = 0; i < document->table.count; i++) {
        widths[column] = (int)number_max(widths[column], cell_width(&document->table.items[i]));
        column = ends_row(document, i) ? 0 : column + 1;
    }
    for (size_t i = 0; i < document->table.count; i++) {
        const struct cell *cell = &document->table.items[i];
        const int width = cell_width(cell);
        const int at = start + (cell->flags & CELL_NUMBER ? widths[column] - width : 0);

        if (width > 0) {
            repeat(out, ' ', at - written);
            written = at + width;
        }
        if (ends_row(document, i) && at < TEXT_WIDTH / 2) {
            put_wrapped(out, cell->text, at);
        } else {
            put_text_cell(out, cell);
            fputs(ends_row(document, i) ? "\n" : "", out);
        }
        start += widths[column++] + 2;
        if (ends_row(document, i))
            column = start = written = 0;
    }
}

static void put_html_cell(FILE *out, const struct cell *cell, bool is_last)
{
    fprintf(out, "<td style=\"padding:5px %dpx 5px 0;border-bottom:1px solid " LINE ";%s%s\">",
            is_last ? 0 : 12, cell->flags & CELL_LABEL ? MUTED : "",
            cell->flags & CELL_NUMBER ? "text-align:right;" : "");
    if (!isnan(cell->bar)) {
        fprintf(out,
                "<div style=\"width:96px;background:" LINE "\">"
                "<div style=\"width:%.0f%%;height:10px;background:%s\"></div></div>",
                fmin(cell->bar, 100), cell->flags & CELL_WARNING ? AMBER : BLUE);
    } else if (cell->url != NULL) {
        fputs("<a style=\"color:" BLUE "\" href=\"", out);
        put_html(out, cell->url);
        fputs("\">", out);
    }
    put_html(out, cell->text);
    fputs(cell->url != NULL ? "</a></td>\n" : "</td>\n", out);
}

static void end_table(struct document *document)
{
    FILE *out = document->html_out;

    if (document->table.count == 0)
        return;
    separate(document);
    put_text_table(document);
    fputs("<div style=\"overflow-x:auto\">"
          "<table style=\"border-collapse:collapse;margin:12px 0;font-size:14px\">\n",
          out);
    for (size_t i = 0; i < document->table.count; i++) {
        const struct cell *cell = &document->table.items[i];

        fputs(cell->flags & CELL_STARTS_ROW ? "<tr>" : "", out);
        put_html_cell(out, cell, ends_row(document, i));
        fputs(ends_row(document, i) ? "</tr>\n" : "", out);
        free(cell->text);
        free(cell->url);
    }
    fputs("</table></div>\n", out);
    document->table.count = 0;
}

static void end_code(struct document *document)
{
    fputs(document->is_in_code ? "</pre>\n" : "", document->html_out);
    document->is_in_code = false;
}

static void begin_block(struct document *document)
{
    end_code(document);
    end_table(document);
    separate(document);
}

static void put_text_block(FILE *out, enum block block, const char *text)
{
    if (block == BLOCK_CODE) {
        fprintf(out, "    %s\n", text);
    } else if (block <= BLOCK_FINDING) {
        repeat(out, block == BLOCK_TITLE ? '=' : '-', put_wrapped(out, text, 0));
        fputc('\n', out);
    } else {
        put_wrapped(out, text, 0);
    }
}

void document_add(struct document *document, enum block block, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = print_visibly(format, arguments);
    va_end(arguments);

    if (block == BLOCK_CODE && document->is_in_code) {
        fputc('\n', document->html_out);
    } else {
        begin_block(document);
        fprintf(document->html_out, "<%s style=\"%s\">", blocks[block].tag, blocks[block].style);
    }
    put_text_block(document->text_out, block, text);
    put_html(document->html_out, text);
    document->is_in_code = block == BLOCK_CODE;
    if (!document->is_in_code)
        fprintf(document->html_out, "</%s>\n", blocks[block].tag);
    free(text);
}

void document_link(struct document *document, const char *label, char *url)
{
    FILE *out = document->html_out;

    if (url == NULL)
        return;
    begin_block(document);
    fprintf(document->text_out, "%s:\n%s\n", label, url);
    fputs("<p style=\"margin:14px 0\"><a style=\"display:inline-block;padding:7px 14px;"
          "border-radius:6px;background:" BLUE ";color:#ffffff;text-decoration:none\" href=\"",
          out);
    put_html(out, url);
    fputs("\">", out);
    put_html(out, label);
    fputs("</a></p>\n", out);
    free(url);
}

void document_rule(struct document *document)
{
    begin_block(document);
    fputs("-- ", document->text_out);
    fputs("<hr style=\"margin:24px 0 12px;border:0;border-top:1px solid " LINE "\">\n",
          document->html_out);
}

struct cell *document_cell(struct document *document, unsigned flags, const char *format, ...)
{
    va_list arguments;

    end_code(document);
    va_start(arguments, format);
    VECTOR_PUSH(&document->table,
                (struct cell){flags, print_visibly(format, arguments), .bar = NAN});
    va_end(arguments);
    return &document->table.items[document->table.count - 1];
}

void document_columns(struct document *document, const char *const *names)
{
    end_table(document);
    for (size_t i = 0; names[i] != NULL; i++) {
        const bool is_number = *names[i] == '>';

        document_cell(document,
                      CELL_LABEL | (i == 0 ? CELL_STARTS_ROW : 0) | (is_number ? CELL_NUMBER : 0),
                      "%s", names[i] + is_number);
    }
}

void document_finish(struct document *document)
{
    if (document->text_out == NULL)
        return;
    end_code(document);
    end_table(document);
    fputs("</div></body></html>\n", document->html_out);
    if (fclose(document->text_out) != 0 || fclose(document->html_out) != 0)
        memory_check(NULL);
    document->text_out = document->html_out = NULL;
}

void document_close(struct document *document)
{
    if (document == NULL)
        return;
    document_finish(document);
    free(document->table.items);
    free(document->text);
    free(document->html);
    free(document);
}

struct excerpt document_excerpt(const char *text, int most)
{
    struct excerpt excerpt;
    char *end = excerpt.text;
    const size_t length =
        text_escape(excerpt.text, sizeof excerpt.text, text_or_empty(text), TEXT_FOR_TERMINAL);

    if (count_characters(excerpt.text, length) <= most)
        return excerpt;
    for (int count = 0; (count += count_characters(end, 1)) <= most - 3;)
        end++;
    memcpy(end, "...", sizeof "...");
    return excerpt;
}
