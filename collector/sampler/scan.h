/* Parsing the text of /proc and /sys. A cursor moves along a terminated text, which it borrows. */
#ifndef GRIDLOG_COLLECTOR_SAMPLER_SCAN_H
#define GRIDLOG_COLLECTOR_SAMPLER_SCAN_H

#include "lib/base/number.h"

/* The start of the next line, or the terminator. */
const char *scan_next_line(const char *text);

/* Passes the prefix, if the text begins with it. */
bool scan_prefix(const char **cursor, const char *prefix);

/* Passes blanks and then digits. ABSENT if the line has none there, or they pass 2^63-1. */
int64_t scan_number(const char **cursor);

void scan_numbers(const char **cursor, int64_t *numbers, size_t count);

/*
 * From lines like `MemFree: 12 kB` or `pgfault 7`, the number that follows each key, or ABSENT.
 * A key includes the colon or blank that ends it. Each line's first `indent` bytes are passed over.
 */
void scan_keyed(const char *text, size_t indent, const char *const *keys, int64_t *numbers,
                size_t count);

/* What follows the first `key<blanks>: ` that begins a line, as in /proc/cpuinfo; or "". */
const char *scan_value(const char *text, const char *key);

/* Passes the next range of a list like `0-3,8`. False at the end of the list. */
bool scan_range(const char **cursor, int64_t *first, int64_t *last);

#endif
