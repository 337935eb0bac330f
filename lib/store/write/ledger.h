/* The ledger of the (stream, seq) ranges that were loaded: it tells new lines from repeats. */
#ifndef GRIDLOG_STORE_WRITE_LEDGER_H
#define GRIDLOG_STORE_WRITE_LEDGER_H

#include "lib/store/db/db.h"

/* Sorts the records, locks their streams, enters them, and sets is_new[i] for each that was not
 * there. */
void ledger_enter(struct db *db, struct record **records, size_t count, bool *is_new);

#endif
