/*
 * Holds the lines that rsyslog sends on standard input, to load those that miss the archive.
 * A copy can arrive just before its line is in the archive, so it is held for one more round.
 */
#ifndef GRIDLOG_LOAD_LIVE_H
#define GRIDLOG_LOAD_LIVE_H

#include "lib/base/line_reader.h"

struct live;

struct live *live_open(void);

/* Remembers that the archive has this line. Old ones are forgotten, which only causes repeats. */
void live_note_archived(struct live *live, struct raw_line line);

/* Holds a copy of a line of the live feed. */
void live_hold(struct live *live, struct raw_line line);

/* Whether no more lines should be held in this round, and whether none are held at all. */
bool live_is_full(const struct live *live);
bool live_is_empty(const struct live *live);

/*
 * With the archive read to its end: the next line held before this round that the archive lacks,
 * valid until the next call. False when there is none, which ends the round.
 */
bool live_next_missed(struct live *live, struct raw_line *line);

void live_close(struct live *live);

#endif
