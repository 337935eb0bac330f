/* The jobs that ended, for `series` and `stats`: how many in each bucket, and how many an hour. */
#ifndef GRIDLOG_QUERY_API_THROUGHPUT_H
#define GRIDLOG_QUERY_API_THROUGHPUT_H

#include "lib/store/read/ticks.h"
#include "query/api/axis.h"

/* A bucket's throughput is the mean of this many, of which it is the last. */
#define THROUGHPUT_BUCKETS 6

/* `buckets` begins THROUGHPUT_BUCKETS before the axis, so that the range changes no figure. */
void throughput_put_columns(struct store *store, const grid_clusters *clusters,
                            const struct axis *axis, const struct tick_bucket *buckets, int64_t now,
                            json_object *reply);

/* Jobs an hour, in as much of the last 60 whole minutes as has samples. NAN if that is little. */
double throughput_last_hour(struct store *store, int64_t cluster, int64_t now);

#endif
