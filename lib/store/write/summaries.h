/*
 * A job's lines from one host and one incarnation of its cgroup, rolled up field by field as they
 * are loaded. A report reads these, and not the samples.
 */
#ifndef GRIDLOG_STORE_WRITE_SUMMARIES_H
#define GRIDLOG_STORE_WRITE_SUMMARIES_H

#include "lib/store/write/writer.h"

void summaries_create(struct db *db);

/* Follows what tables_put_samples did, in summaries and profiles, and reorders the samples. */
void summaries_put(struct writer *writer, placed_samples *samples);

#endif
