/* Finds the header and rows of an sacct dump, where a user's text can split a row over lines. */
#ifndef GRIDLOG_SACCT_ROWS_H
#define GRIDLOG_SACCT_ROWS_H

#include <stdint.h>

#include "lib/sacct/header.h"

/* What is passed lasts for the call. A handler that fails ends the reading. */
struct rows_handlers {
    bool (*header)(void *context, int64_t line, const struct header *header, struct error *error);
    bool (*row)(void *context, int64_t line, const struct row *row, struct error *error);
    bool (*bad_row)(void *context, int64_t line, const char *why, struct error *error);
    void *context;
};

struct rows;

struct rows *rows_open(const struct rows_handlers *handlers);

MUST_CHECK bool rows_feed(struct rows *rows, const char *bytes, size_t length, struct error *error);

/* Fails if there was no header. */
MUST_CHECK bool rows_finish(struct rows *rows, struct error *error);

/* How many lines were taken as more of the text that ends the row above, and the first of them. */
int64_t rows_count_joined(const struct rows *rows, int64_t *first_line);

void rows_close(struct rows *rows);

#endif
