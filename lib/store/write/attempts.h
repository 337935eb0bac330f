/*
 * Writing attempt rows, and keeping the counters, totals and state history in line with them.
 * When one changes, its old contribution is taken back and the new one is added, so the order of
 * its lines does not matter.
 */
#ifndef GRIDLOG_STORE_WRITE_ATTEMPTS_H
#define GRIDLOG_STORE_WRITE_ATTEMPTS_H

#include "lib/store/write/writer.h"

/* The id of the row with this key, which is added if it is missing. */
int64_t attempts_find_or_add(struct writer *writer, const char *ident, int64_t submitted);

/* The same, but ABSENT if there is none. */
int64_t attempts_find(struct writer *writer, const char *ident, int64_t submitted);

/* Whether a line of this time is about an attempt that may have been counted and then pruned. */
bool attempts_is_pruned(struct writer *writer, const char *ident, int64_t submitted, int64_t at);

/* The hosts are sorted. */
void attempts_put(struct writer *writer, const struct attempt_row *attempt, const id_list *hosts);

/* Takes back all that attempts_put added. The row stays, and no read sees it. */
void attempts_withdraw(struct writer *writer, int64_t id);

/* Notes that an attempt was unsent for a time, although it became eligible again only later. */
void attempts_add_eligible_period(struct writer *writer, int64_t id, int64_t since, int64_t until);

/* Puts all the attempts of one submission into another. */
void attempts_move(struct writer *writer, int64_t from, int64_t to);

#endif
