/*
 * Tracks which lines of a period a resend has found, by each stream's `seq`.
 * So it also finds the lines of the period that a wrong clock dated outside it.
 */
#ifndef GRIDLOG_SHIP_COVERAGE_H
#define GRIDLOG_SHIP_COVERAGE_H

#include "lib/base/line_reader.h"

struct coverage;

struct coverage *coverage_open(int64_t start, int64_t end);

/* Notes a record that was found, in any order and with repeats. True if `at` is in the period. */
bool coverage_add(struct coverage *coverage, struct raw_line record, int64_t at);

/* Call it after the last coverage_add. Returns how many lines are misdated. */
int64_t coverage_finish(struct coverage *coverage);

/* Whether the record is dated outside the period, and was written within it. */
bool coverage_is_misdated(const struct coverage *coverage, struct raw_line record, int64_t at);

/* Says which lines are not kept. False if the period may have had some of them. */
bool coverage_report(const struct coverage *coverage);

void coverage_close(struct coverage *coverage);

#endif
