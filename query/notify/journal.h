/*
 * Remembers what has been sent, in a file that is appended to and synced after each message.
 * Nothing waits in a queue: what is due and is not in the journal is sent by the next run.
 */
#ifndef GRIDLOG_QUERY_NOTIFY_JOURNAL_H
#define GRIDLOG_QUERY_NOTIFY_JOURNAL_H

#include <stdint.h>

#include "lib/base/memory.h"

/* All 0 for a key that has none. */
struct mark {
    int64_t at;
    int64_t count;
    int64_t flags;
};

enum journal_mode {
    JOURNAL_BLANK,     /* as if nothing had been sent; no file is touched */
    JOURNAL_READ_ONLY, /* changes are kept in memory */
    JOURNAL_WRITE,     /* under a lock; the error's code is ERROR_BUSY if another run has it */
};

struct journal;

struct journal *journal_open(const char *folder, const char *name, enum journal_mode mode,
                             int64_t now, struct error *error);

/* Drops the marks that no run has asked for in five weeks. */
MUST_CHECK bool journal_close(struct journal *journal, struct error *error);

struct mark journal_get(struct journal *journal, const char *key);

/* It is on disk after the next commit. */
void journal_put(struct journal *journal, const char *key, struct mark mark);
MUST_CHECK bool journal_commit(struct journal *journal, struct error *error);

#endif
