/* Loads the archive's new lines into the store in batches, and any that came only on stdin. */
#ifndef GRIDLOG_LOAD_INGEST_H
#define GRIDLOG_LOAD_INGEST_H

#include "lib/config/config.h"
#include "rsyslog-module/load/live.h"

enum ingest_progress {
    INGEST_CAUGHT_UP,
    INGEST_BEHIND,  /* there is more to load at once */
    INGEST_STALLED, /* the store cannot be written, which has been logged; nothing is lost */
};

struct ingest;

/* It borrows its arguments. The rulebase may be NULL. The store is opened at the first step. */
struct ingest *ingest_open(const struct config *config, const char *rulebase, struct live *live,
                           struct error *error);

/* Commits at most one batch of new lines, and one of backfill. */
enum ingest_progress ingest_step(struct ingest *ingest);

/* Whether the archive could be read at the last step. */
bool ingest_can_read_archive(const struct ingest *ingest);

void ingest_close(struct ingest *ingest);

#endif
