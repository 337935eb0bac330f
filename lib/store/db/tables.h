/*
 * Each kind's own table, KIND_samples or KIND_events: creating and reading it.
 */
#ifndef GRIDLOG_STORE_DB_TABLES_H
#define GRIDLOG_STORE_DB_TABLES_H

#include "lib/store/db/db.h"

/* Whether the kind's rows go at the samples' cutoff. Only such tables are partitioned. */
bool tables_is_pruned(const struct kind *kind);

/* Whether KIND_samples is a view, as sample_rows.h describes. */
bool tables_is_narrow(const struct kind *kind);

/* Of the table that has a row for each line: "data", "samples" or "events". */
const char *tables_suffix(const struct kind *kind);

/* That table's name, and the columns of its key. Free them. */
char *tables_name(const struct kind *kind);
char *tables_key(const struct kind *kind);

void tables_create(struct db *db, const struct kind *kind);

enum table_change { TABLE_UNCHANGED, TABLE_ADDED, TABLE_REPLACED };

struct host_sample {
    int64_t host;
    const struct record *record;
    enum table_change change;
    bool adds_load; /* it is new, and of a kind that `load_minutes` counts */
};

typedef VECTOR(struct host_sample) host_samples;

/*
 * The rows of a SELECT without a WHERE, for a bulk of distinct pairs of `at` and `host`, in no
 * order. Unlike db_query_each, it suits a distributed or compressed table.
 */
struct db_rows *tables_query_pairs(struct db *db, const char *select, struct db_bulk *pairs);

typedef VECTOR(struct record *) sample_list;

/* Appends copies of a host's samples in [from, to). */
void tables_read_samples(struct db *db, const struct kind *kind, int64_t host, int64_t from,
                         int64_t to, sample_list *samples);
void tables_free_samples(sample_list *samples);

/* An ORDER BY clause for the key of the kind's samples, with "" or " DESC". Free it. */
char *tables_order(const struct kind *kind, const char *direction);

/* The kind's quoted columns, each after a comma. Free it. */
char *tables_columns(const struct kind *kind);

/* Fills a record's values from those columns. Its texts last until the next row. */
void tables_read_fields(struct db_rows *rows, int first_column, struct record *record);

#endif
