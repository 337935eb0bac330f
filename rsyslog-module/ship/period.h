/* Finds a line's record, time and seq without a full parse, and the time span of many lines. */
#ifndef GRIDLOG_SHIP_PERIOD_H
#define GRIDLOG_SHIP_PERIOD_H

#include "lib/base/line_reader.h"

/* The times of some records. Zero it to begin. */
struct period {
    int64_t lines;
    int64_t first_at;
    int64_t last_at;
};

/* The first record of a line behind any header, and its `at`. False if there is none. */
bool period_find_record(struct raw_line line, struct raw_line *record, int64_t *at);

#define PERIOD_STREAM_SIZE 17

/* The record's `stream`, as text, and its `seq`. False if it lacks either. */
bool period_find_seq(struct raw_line record, char stream[PERIOD_STREAM_SIZE], int64_t *seq);

/* Widens the period to hold the line, if that has a record. */
void period_add(struct period *period, struct raw_line line);

#endif
