/*
 * Reads the archive's new lines, as tail -F does, across rotation, compression and truncation.
 * When in doubt it reads again, since the store ignores repeats. A pass is follower_begin, any
 * number of follower_next, and follower_end.
 */
#ifndef GRIDLOG_LOAD_FOLLOWER_H
#define GRIDLOG_LOAD_FOLLOWER_H

#include "lib/base/line_reader.h"
#include "lib/store/write/loader.h"

struct follower;

/* Resumes from the place, or if that is all zeros, from the oldest file. It borrows place->path. */
struct follower *follower_open(const struct read_offset *place);

void follower_begin(struct follower *follower);

/* False when no whole line is left for now. Line and origin are valid until the next call. */
bool follower_next(struct follower *follower, struct raw_line *line, const char **origin);

/* The place after the last line given. */
struct read_offset follower_end(struct follower *follower);

/* Whether the last pass met an archive that is there but cannot be read. That is logged. */
bool follower_has_failed(const struct follower *follower);

void follower_close(struct follower *follower);

#endif
