/* Turns raw lines into a batch in memory, and commits the batch to the store. */
#ifndef GRIDLOG_STORE_WRITE_LOADER_H
#define GRIDLOG_STORE_WRITE_LOADER_H

#include <stddef.h>
#include <stdint.h>

#include "lib/record/senders.h"
#include "lib/store/write/read_offsets.h"

/* A raw line, with its syslog header, can be no longer. Pass on just over this much of one. */
#define LOADER_MAX_RAW_BYTES 8192

struct loader;

/* What has been committed since the loader was opened. */
struct loader_counts {
    int64_t loaded;
    int64_t repeated;
    int64_t rejected;
    int64_t refused; /* those of the rejected that the database would not take */
};

enum loader_verdict {
    LOADER_TAKEN,
    LOADER_BLANK,     /* empty, or one of journalctl's "-- ... --" remarks */
    LOADER_MALFORMED, /* set aside */
    LOADER_FOREIGN,   /* set aside: nothing in it looks like a gridlog line */
};

/* With the rulebase at this path, or if that is NULL, rulebases/gridlog.rb as it was built in. */
struct loader *loader_open(const char *rulebase, struct error *error);

/* Sets aside from now on the lines that fail the config's address check, if it has one. */
MUST_CHECK bool loader_check_senders(struct loader *loader, const struct config *config,
                                     enum senders_need need, struct error *error);

/*
 * Adds a raw line, without its newline, behind any header. It need not be terminated. `origin`
 * says where it came from. For a line that is set aside, `reason` says why.
 */
enum loader_verdict loader_add(struct loader *loader, const char *raw, size_t length,
                               const char *origin, struct error *reason);

/* The greatest `v` in a raw line, or 0, at a small part of the cost of reading it. */
int64_t loader_newest_version(const char *raw, size_t length);

/* The first "v=DIGITS kind=" in [from, end), or end. */
const char *loader_find_start(const char *from, const char *end);

/* Whether lines await a commit, and whether so many do that no more should be added. */
bool loader_is_pending(const struct loader *loader);
bool loader_is_full(const struct loader *loader);

/*
 * Commits the batch, and with its last lines the read offset if not NULL. A line that the database
 * refuses is set aside. On failure the batch is kept, for another try.
 */
MUST_CHECK bool loader_commit(struct loader *loader, struct store *store,
                              const struct read_offset *position, struct error *error);

/*
 * The same on a thread, so that the next batch can be added meanwhile. The store is that thread's
 * until loader_await, or the next commit of either kind. Each of them fails if this commit has.
 */
MUST_CHECK bool loader_commit_behind(struct loader *loader, struct store *store,
                                     const struct read_offset *position, struct error *error);
bool loader_await(struct loader *loader, struct error *error);

struct loader_counts loader_counts(const struct loader *loader);

void loader_close(struct loader *loader);

#endif
