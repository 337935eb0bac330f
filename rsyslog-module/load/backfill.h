/*
 * Loads old lines that the store lacks.
 * First come the files kept by imports and retirements, then the whole archive again for each
 * reload that a migration or a repair has requested.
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
