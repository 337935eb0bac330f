/*
 * Defines a row of job_summaries: one host's job lines of one incarnation, rolled up and as a
 * profile, packed without loss. What was packed with fewer fields or series still unpacks.
 * The format rests on each field's type, limit and rollup, so a released one must keep them.
 */
#ifndef GRIDLOG_STORE_DB_PACKED_SUMMARY_H
#define GRIDLOG_STORE_DB_PACKED_SUMMARY_H

#include "lib/record/job_metrics.h"
#include "lib/store/db/packed/bits.h"
#include "lib/store/db/rollup_row.h"

/* An amount saturates here, where two still add up in 63 bits, and then reads as a gap. */
#define PROFILE_AMOUNT_MAX 4000000000000000000

struct summary_bucket {
    int64_t slot;
    int64_t since;
    int64_t until;
    int64_t amount[SERIES_COUNT]; /* the sum of profiles_amount */
    int64_t ms[SERIES_COUNT];
};

struct summary {
    struct rollup_row rollup;
    VECTOR(struct summary_bucket) buckets; /* by slot */
    VECTOR(char *) texts;                  /* those of the rollup that were unpacked */
};

#define SUMMARY_KEY "job, host, incarnation"
#define SUMMARY_HAS_KEY "job = ?1 AND host = ?2 AND incarnation = ?3"
#define SUMMARY_COLUMNS "last_at, packed"

/* Its rows are SUMMARY_KEY and then SUMMARY_COLUMNS. */
extern const struct db_table summary_table;

void summary_begin(struct summary *summary);
void summary_free(struct summary *summary);

/* The bucket of a line. It depends on that line alone, and so not on the order of lines. */
int64_t summary_slot(int64_t at, int64_t began);

enum summary_part { SUMMARY_ROLLUP, SUMMARY_WHOLE };

/* Begins a summary from SUMMARY_COLUMNS. False, with nothing to free, if the store fails. */
MUST_CHECK bool summary_read(struct db *db, struct db_rows *rows, int column,
                             enum summary_part part, struct summary *summary);

/* Adds a row for summary_table. */
void summary_write(struct summary *summary, int64_t job, int64_t host, int64_t incarnation,
                   struct db_bulk *bulk);

#endif
