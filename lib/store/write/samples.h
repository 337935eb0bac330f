/* Stores a batch's samples. Of two with one key, the greater (stream, seq) stays. */
#ifndef GRIDLOG_STORE_WRITE_SAMPLES_H
#define GRIDLOG_STORE_WRITE_SAMPLES_H

#include "lib/store/db/internal.h"
#include "lib/store/db/tables.h"

/*
 * Stores samples of one kind, at least one, in a new order, and sets each one's change. Those
 * before the cutoff count as added, but are not stored. One that is loaded again counts as added
 * too. Their hosts must be locked.
 */
void samples_put(struct store *store, host_samples *samples, int64_t cutoff);

#endif
