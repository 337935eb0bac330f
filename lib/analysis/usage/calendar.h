/* Cuts a period into the local days, weeks or months of the process's time zone. */
#ifndef GRIDLOG_ANALYSIS_USAGE_CALENDAR_H
#define GRIDLOG_ANALYSIS_USAGE_CALENDAR_H

#include "lib/base/memory.h"
#include "lib/base/times.h"

enum calendar_unit { CALENDAR_MONTH, CALENDAR_WEEK, CALENDAR_DAY, CALENDAR_UNIT_COUNT };

struct calendar_part {
    int64_t from;
    int64_t to;
    char labels[CALENDAR_UNIT_COUNT][16]; /* 2026-01, 2026-W05 and 2026-01-31; empty if not asked */
};

typedef VECTOR(struct calendar_part) calendar_parts;

/* At least one part. `units` has a bit for each unit at whose ends it cuts. Free the items. */
calendar_parts calendar_cut(int64_t from, int64_t to, unsigned units);

/* The index of the part that has this time; else of the nearest. */
size_t calendar_find(const calendar_parts *parts, int64_t at);

/* When the month of this time began, or 0. */
int64_t calendar_month_start(int64_t at);

/* The same for a quarter, with 3 months, or a year, with 12. */
int64_t calendar_months_start(int64_t at, int months);

#endif
