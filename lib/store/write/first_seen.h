/*
 * Counts submissions and jobs by when each first appeared under each user and account.
 * So a retry adds an attempt and nothing else.
 */
#ifndef GRIDLOG_STORE_WRITE_FIRST_SEEN_H
#define GRIDLOG_STORE_WRITE_FIRST_SEEN_H

#include "lib/store/write/writer.h"

void first_seen_join(struct writer *writer, const struct attempt_row *attempt);
void first_seen_leave(struct writer *writer, const struct attempt_row *attempt);

#endif
