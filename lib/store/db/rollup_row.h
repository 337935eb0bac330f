/*
 * Defines rolled-up samples, and their row in KIND_hours, which SQL can merge others into.
 * Each field but the keys has a column, and all but a least or greatest have NAME_with too: for a
 * sum or mean the weight of the samples that had a value (NULL if that is covered_ms), and for the
 * newest its place in order; a total leaves it unused. A mean of bytes times milliseconds can pass
 * 63 bits, so its lowest 24 are in a third, NAME_low.
 */
#ifndef GRIDLOG_STORE_DB_ROLLUP_ROW_H
#define GRIDLOG_STORE_DB_ROLLUP_ROW_H

#include <stdio.h>

#include "lib/record/rollup.h"

struct db_arguments;
struct db_bulk;
struct db_rows;

/* It borrows its texts. */
struct rollup_row {
    const struct kind *kind;
    int64_t first_at;
    int64_t last_at;
    int64_t samples;
    int64_t covered_ms;
    struct rollup_value of[RECORD_MAX_FIELDS];
    const char *texts[RECORD_MAX_FIELDS];
};

void rollup_row_begin(struct rollup_row *rollup, const struct kind *kind);

/* Adds these fields of a sample, or with NULL all of them, but not those that the store has
 * counted. */
void rollup_row_add(struct rollup_row *rollup, const struct record *sample, const int *fields,
                    size_t count);

/* The definitions of the columns, each after a comma. */
void rollup_row_print_columns(FILE *out, const struct kind *kind);

/* The assignments that merge a row into the one that is there, for db_upsert. Free them. */
char *rollup_row_merge_sql(const struct kind *kind);

/* Adds a row of the leading values and then its columns. */
void rollup_row_write(const struct rollup_row *rollup, struct db_arguments lead,
                      struct db_bulk *bulk);

/* Applies the limits of those columns, at which a sum reads as a gap. */
void rollup_row_saturate(struct rollup_row *rollup);

/* The columns of these fields, or with NULL of all but the keys, to select. Free it. */
char *rollup_row_list_columns(const struct kind *kind, const int *fields, size_t count);

/* In SQL, a stored field's value as rollup_result gives it. Free it. */
char *rollup_row_result_sql(const struct field *field);

/* Reads those columns. Its texts last until the next row. */
void rollup_row_read(struct db_rows *rows, int column, struct rollup_row *rollup, const int *fields,
                     size_t count);

#endif
