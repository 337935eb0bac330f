/*
 * The table of job metrics drives the stored profile, `gridlog job`, the dashboard and the manual.
 * A job field whose row says METRIC is in it automatically; see kinds/job.h.
 */
#ifndef GRIDLOG_RECORD_JOB_METRICS_H
#define GRIDLOG_RECORD_JOB_METRICS_H

#include "lib/record/kinds/job.h"

/* A stat is a numeric field of the job line, by its JOB_ constant, or one of these. */
enum {
    STAT_CPUS_BUSY = JOB_FIELD_COUNT, /* CPU time per second */
    STAT_CORES_BUSY,                  /* the same, with a core's threads counting once */
    STAT_CPU_PCT,                     /* that as a share of its cores */
    STAT_IO_BYTES_PER_S,
    STAT_COUNT,
};

/* For a row of JOB_FIELDS, IF_##need(text) is that text if the field is a METRIC, else nothing. */
#define IF_KEY(...)
#define IF_REQUIRED(...)
#define IF_OPTIONAL(...)
#define IF_METRIC(...) KEEP_ARGUMENTS
#define KEEP_ARGUMENTS(...) __VA_ARGS__
#define SERIES_OF_FIELD(constant, key, type, rollup, need, ...) IF_##need(SERIES_##constant, )

/* The metrics that have a time series. */
enum series_id {
    SERIES_CPU,
    SERIES_MEMORY,
    SERIES_GPU,
    SERIES_GFLOPS,
    SERIES_BANDWIDTH,
    SERIES_IPC,
    SERIES_IO,
    SERIES_FABRIC,
    SERIES_POWER,
    JOB_FIELDS(SERIES_OF_FIELD) SERIES_COUNT
};

enum metric_style { STYLE_NUMBER, STYLE_PERCENT, STYLE_BYTES, STYLE_WATTS };

struct metric_series {
    const char *key; /* in JSON, CSV and the store; NULL if the metric has no series */
    const char *heading;
    enum series_id id;
    int field;
    int addend;    /* a second field that is added to it, or 0 */
    double factor; /* from the fields' unit to the metric's */
};

struct job_metric {
    const char *key;   /* among the `figures` of the JSON */
    const char *title; /* in the dashboard and the manual */
    int stat;
    enum rollup across_nodes; /* sum or mean */
    enum metric_style style;
    int decimals;
    const char *unit;

    /* Each of these is optional. */
    int peak;               /* the field that has its upper bound */
    const char *amount_key; /* for a rate: the name of its total over the run */
    const char *gauge;      /* the label of its line in the report; it also gets a dashboard tile */
    const char *finding;    /* the finding that colours that line */
    const char *compared;   /* the label of its row in --compare */
    struct metric_series series;
};

/* Ends in a row without a key. */
extern const struct job_metric job_metrics[];

const struct job_metric *job_metric_of(enum series_id series);

#endif
