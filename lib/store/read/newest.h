/* Finds each host's newest sample at or before a time, without a query for each host. */
#ifndef GRIDLOG_STORE_READ_NEWEST_H
#define GRIDLOG_STORE_READ_NEWEST_H

#include "lib/store/read/samples.h"

/* Visits the newest sample at or before `now` of each of these hosts that has one, in order. */
void newest_visit(struct store *store, const struct kind *kind, const grid_hosts *hosts,
                  int64_t now, sample_visitor *visit, void *context);

/* Sets has[i] if host i has a sample in the choice's range, as buckets of this width see it. */
void newest_find_hosts(struct store *store, const struct sample_choice *choice, int64_t width,
                       const grid_hosts *hosts, bool *has);

/* The time of a host's newest sample at or before `now`, or ABSENT. */
int64_t newest_time(struct store *store, const struct kind *kind, int64_t host, int64_t now);

#endif
