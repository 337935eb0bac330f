/*
 * When each batch and each workunit first appeared, under each user and account. They are counted
 * from these rows, so that a retry adds a result and nothing else.
 */
#ifndef GRIDLOG_STORE_WRITE_FIRST_SEEN_H
#define GRIDLOG_STORE_WRITE_FIRST_SEEN_H

#include "lib/store/write/results.h"

void first_seen_join(struct writer *writer, const struct result *result);
void first_seen_leave(struct writer *writer, const struct result *result);

#endif
