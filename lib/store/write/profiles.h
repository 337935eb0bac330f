/* Writes job profiles: adds job lines to the buckets of the table job_profiles. */
#ifndef GRIDLOG_STORE_WRITE_PROFILES_H
#define GRIDLOG_STORE_WRITE_PROFILES_H

#include "lib/store/db/db.h"

/* Adds the buckets of some lines of one host and incarnation, which it reorders, to a batch. */
void profiles_gather(int64_t host, const struct record **lines, size_t count,
                     struct db_bulk *buckets);
void profiles_write(struct db *db, struct db_bulk *buckets);

#endif
