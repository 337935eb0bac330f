/*
 * What the loader reads besides the archive's new lines: the kept files that the store lacks, and
 * then the whole archive once more for each reload, which a migration or a repair begins.
 */
#ifndef GRIDLOG_LOAD_BACKFILL_H
#define GRIDLOG_LOAD_BACKFILL_H

#include "lib/config/config.h"
#include "lib/store/db/store.h"

enum backfill_progress { BACKFILL_IDLE, BACKFILL_KEPT_FILES, BACKFILL_RELOAD, BACKFILL_FAILED };

struct backfill;

/* It borrows its arguments. The rulebase may be NULL. */
struct backfill *backfill_open(const struct config *config, const char *rulebase,
                               struct store *store);

/* Commits at most one batch. After a failure, close it; a new one goes on from the last commit. */
enum backfill_progress backfill_step(struct backfill *backfill, struct error *error);

/* Takes NULL too. */
void backfill_close(struct backfill *backfill);

#endif
