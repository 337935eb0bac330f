/* Adds job lines to the buckets of their profile. */
#ifndef GRIDLOG_STORE_WRITE_PROFILES_H
#define GRIDLOG_STORE_WRITE_PROFILES_H

#include "lib/store/db/packed/summary.h"

void profiles_add_line(struct summary *summary, const struct record *job);

#endif
