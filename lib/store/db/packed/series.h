/*
 * Defines the column `series` of tasks_hours: the hour's samples once more, packed, so that a node
 * series with buckets of any width reads a row for each hour and not one for each sample.
 * It is of use only if it has all of them, and so `series_samples` equals `samples`.
 */
#ifndef GRIDLOG_STORE_DB_PACKED_SERIES_H
#define GRIDLOG_STORE_DB_PACKED_SERIES_H

#include "lib/record/kinds/tasks.h"
#include "lib/store/db/packed/bits.h"

/* With a shorter epoch than 5 s, packing them anew for each sample would cost too much. */
#define SERIES_MOST_SAMPLES 750

/* The fields up to this one are packed. */
#define SERIES_LAST_FIELD TASKS_OUTPUT_BYTES_UPLOADED

struct series_sample {
    int64_t at;
    const char *machine;
    int64_t values[SERIES_LAST_FIELD + 1];
    bool repeats; /* once unpacked: only its time differs from the one before it */
};

/* Zero it to begin. */
struct series {
    VECTOR(struct series_sample) samples;
    VECTOR(char *) texts; /* those that were unpacked */
};

/* It borrows the sample's text. */
void series_add(struct series *series, const struct record *sample);

/* Fills an empty one from a column, oldest first. False if that is NULL, or the store fails. */
MUST_CHECK bool series_read(struct db *db, struct db_rows *rows, int column, int64_t hour,
                            struct series *series);

/* The column's value, which the bulk owns. */
struct value series_pack(struct series *series, int64_t hour, struct db_bulk *bulk);

/* Leaves it empty. */
void series_free(struct series *series);

#endif
