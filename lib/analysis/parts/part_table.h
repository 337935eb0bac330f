/* Rolls up the samples of nodes' parts, such as sockets or GPUs, by part and by time bucket. */
#ifndef GRIDLOG_ANALYSIS_PARTS_PART_TABLE_H
#define GRIDLOG_ANALYSIS_PARTS_PART_TABLE_H

#include "lib/record/rollup.h"
#include "lib/store/read/parts.h"

struct part_metric {
    const char *key;
    int field;
    enum rollup rollup;
};

struct part {
    int64_t host;
    struct record *first; /* its first sample, whose key fields name it */
    int64_t covered_ms;
    int how; /* the weakest of its samples: JOB_MEASURED, JOB_ESTIMATED or JOB_SHARED */

    /* By bucket, and the cells then by metric. NULL until it has a sample in one. */
    int64_t *samples;
    struct rollup_value *cells;

    /* The caller's. */
    const char *host_name;
    const char *cluster;
};

/* Zero it, and set all but the parts. Borrows the metrics. */
struct part_table {
    const struct kind *kind;
    const struct part_metric *metrics;
    size_t metric_count;
    size_t bucket_count;
    VECTOR(struct part *) parts;
};

/* The fields to read: the kind's keys, the metrics', and `extra` more, which the caller has set. */
struct sample_choice part_table_choose(const struct part_table *table,
                                       int fields[RECORD_MAX_FIELDS], size_t extra);

/* The part that the sample is of, which is added if it is new. */
struct part *part_table_find(struct part_table *table, int64_t host, const struct record *sample);

/* Adds a sample to a bucket, with this weight in its means. */
void part_table_add(const struct part_table *table, struct part *part, size_t bucket,
                    const struct record *sample, int64_t ms);

/* As its field stores it; ABSENT for a gap. */
int64_t part_table_get(const struct part_table *table, const struct part *part, size_t bucket,
                       size_t metric);

/* By host name, cluster and key. No part can be found after that. */
void part_table_sort(struct part_table *table);

void part_table_free(struct part_table *table);

#endif
