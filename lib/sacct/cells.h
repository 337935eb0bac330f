/*
 * Parses the values in sacct's cells, as it prints them and as spreadsheets save them again.
 * A cell that is NULL or void gives ABSENT. An error does not quote the value.
 */
#ifndef GRIDLOG_SACCT_CELLS_H
#define GRIDLOG_SACCT_CELLS_H

#include <stdint.h>

#include "lib/record/kinds/attempt.h"

/* NULL, empty, or a word for nothing, such as Unknown or None. */
bool cell_is_void(const char *cell);

/* Of a cell like "CANCELLED by 1000". NULL if it names no state. */
const struct attempt_state *cell_state(const char *cell);

typedef bool cell_parser(const char *cell, int64_t *value, struct error *error);

/* Up to 2^32-1: 1200, and also 1,200 or 1200.0 or 1.200E+03. */
MUST_CHECK cell_parser cell_number;

/* Of CPUs or nodes: a number, 2K for 2,048, or the least of a range like 2-4. 0.02K is ABSENT. */
MUST_CHECK cell_parser cell_amount;

/* In bytes: 86488K. */
MUST_CHECK cell_parser cell_size;

/* In microseconds: 1-06:00:00, 06:00:00 or 01:02.345. */
MUST_CHECK cell_parser cell_duration;

/* Of a cell like 0:15. */
MUST_CHECK cell_parser cell_exit_code;
MUST_CHECK cell_parser cell_signal;

#endif
