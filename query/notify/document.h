/*
 * The body of a mail, written as plain text and as HTML at once. Every text that it is given stays
 * text: control characters are made visible, and markup is escaped.
 */
#ifndef GRIDLOG_QUERY_NOTIFY_DOCUMENT_H
#define GRIDLOG_QUERY_NOTIFY_DOCUMENT_H

#include <stdio.h>

#include "lib/base/memory.h"

enum block {
    BLOCK_TITLE,
    BLOCK_HEADING,
    BLOCK_FINDING, /* a heading for something that is wrong */
    BLOCK_PARAGRAPH,
    BLOCK_NOTE, /* small print */
    BLOCK_CODE, /* a line, which joins those before it and is never wrapped */
};

enum cell_flag {
    CELL_STARTS_ROW = 1 << 0,
    CELL_LABEL = 1 << 1,
    CELL_NUMBER = 1 << 2,
    CELL_WARNING = 1 << 3,
};

struct cell {
    unsigned flags;
    char *text;
    char *url;  /* optional, and owned; only the HTML has it */
    double bar; /* unless it is NAN, a bar of this percentage stands for the text */
};

struct document {
    char *text, *html; /* whole once it is finished */
    size_t text_length, html_length;
    FILE *text_out, *html_out;
    VECTOR(struct cell) table; /* written when the next block begins */
    bool is_in_code;
};

struct document *document_open(void);
void document_finish(struct document *document);
void document_close(struct document *document);

void document_add(struct document *document, enum block block, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A button, and in the text the address itself. It frees the URL, and does nothing with NULL. */
void document_link(struct document *document, const char *label, char *url);

/* A line across, above the footer. */
void document_rule(struct document *document);

/* Adds to a table. The cell may be changed until the next call. */
struct cell *document_cell(struct document *document, unsigned flags, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Begins a table. The names end in NULL; one that begins with '>' is of a column of numbers. */
void document_columns(struct document *document, const char *const *names);

/* Returned by value, so that one printf can take several. */
struct excerpt {
    char text[4 * 80 + 1];
};

/* The text, cut to at most this many characters, of up to 80. NULL is empty. */
struct excerpt document_excerpt(const char *text, int most);

#endif
