/* Parses a time in one of sacct's cells into the instants that it can mean. */
#ifndef GRIDLOG_SACCT_TIMESTAMP_H
#define GRIDLOG_SACCT_TIMESTAMP_H

#include <stdint.h>

#include "lib/base/error.h"

/* Of a date like 01/02/2026. */
enum date_order { DATE_ORDER_UNKNOWN, DATE_ORDER_DAY_FIRST, DATE_ORDER_MONTH_FIRST };

/* In Unix ms. They differ in the hour that daylight saving repeats. Both are ABSENT for no time. */
struct timestamp {
    int64_t early;
    int64_t late;
};

enum timestamp_verdict {
    TIMESTAMP_READ,
    TIMESTAMP_WRONG,
    TIMESTAMP_NEEDS_ORDER, /* its day and month could be swapped */
    TIMESTAMP_SKIPPED,     /* by daylight saving, so it is not of the local zone */
};

/* The first date that can be read in only one order sets an order that is unknown. */
enum timestamp_verdict timestamp_read(const char *cell, enum date_order *order,
                                      struct timestamp *stamp, struct error *error);

#endif
