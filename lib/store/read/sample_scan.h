/*
 * Reads many samples from KIND_data, and adds their defaults in memory. The view KIND_samples
 * looks those up for every row, which takes longer than reading the row.
 */
#ifndef GRIDLOG_STORE_READ_SAMPLE_SCAN_H
#define GRIDLOG_STORE_READ_SAMPLE_SCAN_H

#include "lib/store/read/samples.h"

struct sample_scan;

/* Only the choice's kind and fields are used. */
struct sample_scan *sample_scan_begin(struct store *store, const struct sample_choice *choice,
                                      sample_visitor *visit, void *context);

/* SELECT and FROM clauses, which conditions on `at` and `host` may follow. */
const char *sample_scan_select(const struct sample_scan *scan);

/* Takes the rows of such a query. They are visited in their order, some by sample_scan_end. */
void sample_scan_take(struct sample_scan *scan, struct db_rows *rows);

void sample_scan_end(struct sample_scan *scan);

#endif
