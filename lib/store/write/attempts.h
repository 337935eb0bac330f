/* The scheduler's lines, as results. */
#ifndef GRIDLOG_STORE_WRITE_ATTEMPTS_H
#define GRIDLOG_STORE_WRITE_ATTEMPTS_H

#include "lib/store/write/writer.h"

#define ATTEMPT_IDENT_SIZE 48

/* Of an attempt or a placement. It names the workunit, and with the submit time the result. */
void attempts_write_ident(char ident[ATTEMPT_IDENT_SIZE], const struct record *line);

void attempts_put(struct writer *writer, const struct table *table, const struct record *attempt);
void attempts_put_placement(struct writer *writer, const struct table *table,
                            const struct record *placement);

/* A census ends, with no outcome, the unfinished attempts that it left out. */
void attempts_put_poll(struct writer *writer, const struct table *table, const struct record *poll);

/* Makes a result of the writer's cluster anew from its snapshots. */
void attempts_refresh(struct writer *writer, int64_t id);

/* Repeats the claims of its snapshots on a batch, after that batch was deleted. */
void attempts_claim_again(struct writer *writer, int64_t id);

/* For a store of version 1, in which unfinished attempts never time out and `polls` is empty. */
void attempts_add_timeouts(struct store *store);

#endif
