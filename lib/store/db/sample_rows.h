/*
 * The narrow layout of what nodes sample each epoch. KIND_samples is a view of two tables:
 *
 * KIND_data has a row for each sample, in columns of 2, 4 or 8 bytes that suit their fields.
 * KIND_defaults has what those rows leave NULL, once for a host, a day and each set of such values:
 * the stream, fields that seldom change, which fields are absent (-1), and any value that is too
 * great for its column. A number that is NULL in both is 0.
 */
#ifndef GRIDLOG_STORE_DB_SAMPLE_ROWS_H
#define GRIDLOG_STORE_DB_SAMPLE_ROWS_H

#include "lib/store/db/internal.h"

void sample_rows_create(struct db *db, const struct kind *kind);

/* Whether only KIND_defaults has the field. */
bool sample_rows_is_steady(const struct field *field);

/* The number that a column of KIND_defaults stands for. */
static inline int64_t sample_rows_from_default(int64_t column)
{
    return column == ABSENT ? 0 : column == -1 ? ABSENT : column;
}

/* Makes the view, or brings it up to date. */
void sample_rows_create_view(struct db *db, const struct kind *kind);

/* FROM and WHERE clauses for KIND_data AS kept, without those that were replaced. Free it. */
char *sample_rows_from(const struct db *db, const struct kind *kind);

/*
 * Conditions that keep a search for host ?1's node sample next to the time ?2 to the nearest days
 * that have any. Compressed days have no index, and would all be read.
 */
#define SAMPLE_ROWS_NEAR_BEFORE(condition) \
    " AND at >= coalesce((SELECT max(at + 0) FROM node_defaults WHERE host = ?1" \
    " AND at + 86400000 <= ?2" condition "), ?2 - 86400000)"
#define SAMPLE_ROWS_NEAR_AFTER \
    " AND at < 86400000 + coalesce((SELECT min(at + 0) FROM node_defaults WHERE host = ?1" \
    " AND at + 0 > ?2), ?2)"

/* The columns of KIND_data, as sample_rows_add gives them. Free it. */
char *sample_rows_columns(const struct kind *kind);

/* The defaults of a batch of one kind. */
struct sample_defaults {
    struct store *store;
    const struct kind *kind;
    bool is_steady[RECORD_MAX_FIELDS];
    int64_t limit[RECORD_MAX_FIELDS]; /* of each field's column */
    struct db_bulk added;
};

/* Within a transaction. */
void sample_rows_begin(struct sample_defaults *defaults, struct store *store,
                       const struct kind *kind);

/* Adds the sample to `rows`, and returns the id of its defaults. */
int64_t sample_rows_add(struct sample_defaults *defaults, int64_t host, const struct record *sample,
                        struct db_bulk *rows);

/* Writes the defaults that are new. */
void sample_rows_flush(struct sample_defaults *defaults);

/* A compressed row cannot change, so this hides it until its day is compressed anew. */
void sample_rows_hide(struct db *db, const struct kind *kind, int64_t host, int64_t defaults,
                      int64_t seq);

#endif
