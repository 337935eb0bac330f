/* Rows and columns on standard output: a table for people, or CSV with the values as in JSON. */
#ifndef GRIDLOG_QUERY_CLI_TABLE_H
#define GRIDLOG_QUERY_CLI_TABLE_H

#include "query/cli/command.h"
#include "query/cli/table_layout.h"

struct table;

struct table_column {
    const char *key;     /* its name in CSV; NULL leaves it out of CSV */
    const char *heading; /* its name in a table; NULL leaves it out of tables */
    enum look look;
};

/* The fields of a tasks sample, which `stats` and `nodes` both show. */
/* clang-format off */
#define TASK_COLUMNS \
    {"tasks_completed", "TASKS", LOOK_NUMBER}, {"tasks_failed", "FAILED", LOOK_NUMBER}, \
    {"tasks_since_last", "NEW", LOOK_NUMBER}, {"avg_task_duration_ms", "MEAN-TIME", LOOK_MS}, \
    {"max_task_duration_ms", "MAX-TIME", LOOK_MS}, {"input_bytes_fetched", "READ", LOOK_BYTES}, \
    {"output_bytes_uploaded", "WRITTEN", LOOK_BYTES}
/* clang-format on */

/* From now on, only the first CSV table prints its header, and the others continue it. */
void table_share_csv_header(void);

struct table *table_open(enum format format);

/* Every column comes before the first cell. */
void table_add_columns(struct table *table, const struct table_column *columns, size_t count);

/*
 * A table for people is made to fit format_width: times are shortened, texts cut, spare columns
 * left out, and what is still too wide continues below with the key columns repeated. These two
 * mark the column that was added last; the first is always a key.
 */
void table_make_spare(struct table *table, enum spare spare);
void table_make_key(struct table *table);

/* Lets it be as wide as it is. */
void table_keep_whole(struct table *table);

/* Fills the next cell, row by row, whether or not its column is shown. */
void table_put(struct table *table, json_object *value);

/* The same with a text for people in place of a value, such as none at all. */
void table_put_label(struct table *table, const char *label);

/* The same as table_put, and releases the value. */
void table_put_own(struct table *table, json_object *value);

/* A cell for each of these columns, from the object's members of their keys. */
void table_put_members(struct table *table, json_object *object, const struct table_column *columns,
                       size_t count);

/* Prints what is not yet printed, and releases the table. */
void table_close(struct table *table);

/* Both print a whole table: of one row, or with a row for each object of the array. */
void table_print_object(enum format format, json_object *object, const struct table_column *columns,
                        size_t count);
void table_print_objects(enum format format, json_object *array, const struct table_column *columns,
                         size_t count);

#endif
