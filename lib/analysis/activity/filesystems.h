/* Each network file system's rates over a recent window, and the jobs that cause the most. */
#ifndef GRIDLOG_ANALYSIS_ACTIVITY_FILESYSTEMS_H
#define GRIDLOG_ANALYSIS_ACTIVITY_FILESYSTEMS_H

#include "lib/analysis/activity/activity.h"

#define FILESYSTEM_MOST_JOBS 5

/* Each per second; NAN if it is not known. Operations include reads and writes. */
enum filesystem_rate { RATE_READ_BYTES, RATE_WRITE_BYTES, RATE_OPS, RATE_META_OPS, RATE_COUNT };

struct filesystem_job {
    const struct activity_job *job; /* complete */
    double rates[RATE_COUNT];       /* of its nodes, since it started */
    int how;                        /* JOB_SHARED unless it had them to itself */
};

struct filesystem_activity {
    char *type;
    char *name;
    size_t hosts;                       /* those whose lines are current */
    double rates[RATE_COUNT];           /* of all those, whatever the filter and whoever asks */
    VECTOR(struct filesystem_job) jobs; /* greatest first */
};

struct filesystems {
    struct activity activity; /* its jobs are in no order, and most are not measured */
    VECTOR(struct filesystem_activity) all;
};

/* Ordered by bytes for ACTIVITY_IO, and else by operations. The query's limit is not used. */
struct filesystems filesystems_read(const struct analysis_scope *scope,
                                    const struct activity_query *query);
void filesystems_free(struct filesystems *filesystems);

/* The rate that they are ordered by. */
double filesystems_rank(const double rates[RATE_COUNT], enum activity_key order);

#endif
