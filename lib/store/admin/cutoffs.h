/* Up to which time each tier of the store is to be pruned. */
#ifndef GRIDLOG_STORE_ADMIN_CUTOFFS_H
#define GRIDLOG_STORE_ADMIN_CUTOFFS_H

#include "lib/config/config.h"
#include "lib/store/db/store.h"

extern const char *const tier_names[TIER_COUNT];

/* As of a time that an administrator gave. */
struct cutoffs cutoffs_as_of(const struct config *config, int64_t now);

/*
 * Robust against one wrong clock or line. The present is the earlier of `now` and the time that
 * most hosts have reached. From there only time in which lines were written counts, since a long
 * silence cannot be told from a step of the clocks. False, and all 0, with no line before `now`.
 */
bool cutoffs_by_lines(struct store *store, const struct config *config, int64_t now,
                      struct cutoffs *cutoffs);

#endif
