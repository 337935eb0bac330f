/* Each host's node and tasks samples rolled up by the hour, in KIND_hours. They outlive samples. */
#ifndef GRIDLOG_STORE_WRITE_HOURS_H
#define GRIDLOG_STORE_WRITE_HOURS_H

#include "lib/store/write/writer.h"

/* Ending in NULL. */
extern const struct kind *const hourly_kinds[];

bool hours_has_kind(const struct kind *kind);

void hours_create(struct db *db, const struct kind *kind);

/* Follows what tables_put_samples did, and reorders the samples. */
void hours_put(struct writer *writer, placed_samples *samples);

#endif
