/* Finds storms: many failing or very short jobs of one user, which no rule sees one by one. */
#ifndef GRIDLOG_ANALYSIS_STORMS_H
#define GRIDLOG_ANALYSIS_STORMS_H

#include "lib/config/thresholds.h"
#include "lib/store/db/job_row.h"

enum storm_kind { STORM_FAILING, STORM_SHORT, STORM_KIND_COUNT, STORM_NONE = STORM_KIND_COUNT };

struct storm_type {
    const char *name;
    const char *title;
    const char *advice;
};

extern const struct storm_type storm_types[STORM_KIND_COUNT];

/* What the next two read of a row. */
#define STORM_NUMBERS \
    (ROW_BIT(ROW_STARTED) | ROW_BIT(ROW_ELAPSED) | ROW_BIT(ROW_SUSPENDED) | ROW_BIT(ROW_CPUS) | \
     ROW_BIT(ROW_GPUS) | ROW_BIT(ROW_ENDING) | ROW_BIT(ROW_EFFICIENCY_PCT) | ROW_BIT(ROW_ORIGIN))

/* The kind of storm that a job that ran can be part of. */
enum storm_kind storms_kind_of(const struct job_row *row, const struct thresholds *thresholds);

struct storm_job {
    const char *user; /* equal names are one pointer */
    enum storm_kind kind;
    bool is_from_accounting;
    int64_t ended;
    int64_t elapsed_ms;
    int64_t core_ms;
    int64_t idle_core_ms; /* ABSENT if it is not known, or the job has GPUs */
    size_t index;         /* the caller's */

    /* Set by storms_find. */
    size_t storm;        /* its index, or SIZE_MAX */
    double wasted_share; /* of its cores and GPUs, from 0 to 1; NAN if that is not judged */
};

struct storm_job storms_job_of(const struct job_row *row, enum storm_kind kind, const char *user);

struct storm {
    const char *user;
    enum storm_kind kind;
    int64_t jobs;
    int64_t first_end;
    int64_t last_end;
    double mean_seconds;
    double cpu_pct; /* of the short jobs whose use is known; else NAN */
};

typedef VECTOR(struct storm_job) storm_jobs;
typedef VECTOR(struct storm) storm_list;

/* At most one for each user and kind, in that order. It sorts the jobs. Free the items. */
storm_list storms_find(storm_jobs *jobs, const struct thresholds *thresholds);

/* A sentence for people. Free it. */
char *storms_evidence(const struct storm *storm);

#endif
