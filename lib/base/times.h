/* Parses and formats times and durations as people write them. */
#ifndef GRIDLOG_BASE_TIMES_H
#define GRIDLOG_BASE_TIMES_H

#include <stdint.h>

#include "lib/base/error.h"

#define TIME_TEXT_SIZE 40

/* Seconds, as in 90 or 1.5, or with units, as in 500ms, 5m, 1h30m, "2 days", 1w, 2y (730d). */
MUST_CHECK bool duration_parse(const char *text, int64_t *ms, struct error *error);

/* Exact, in the largest unit that divides it: 90s, 5m, 36h. duration_parse reads it back. */
void duration_format(char text[TIME_TEXT_SIZE], int64_t ms);

/* For people, in its two largest units: 350ms, 4.2s, 5m12s, 3d04h. */
void duration_describe(char text[TIME_TEXT_SIZE], int64_t ms);

/*
 * An ISO-8601 date or time, or Unix seconds, from 1970 to 9999. Without an offset it is local
 * time, and refused where daylight saving repeats or skips it.
 */
MUST_CHECK bool time_parse(const char *text, int64_t *ms, struct error *error);

/* As time_parse, and also now, now-2h, now+1d, and sacct's local today, 10:00 and 01/31-10:00. */
MUST_CHECK bool time_parse_from(const char *text, int64_t now, int64_t *ms, struct error *error);

/* 2026-01-31T08:00:00Z, cut to the second. */
void time_format_utc(char text[TIME_TEXT_SIZE], int64_t ms);

/* 2026-01-31 09:00:00 CET. */
void time_format_local(char text[TIME_TEXT_SIZE], int64_t ms);

#endif
