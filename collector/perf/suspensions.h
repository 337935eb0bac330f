/* The requests to keep the perf counters closed. They are saved in a file, to outlive a restart. */
#ifndef GRIDLOG_COLLECTOR_PERF_SUSPENSIONS_H
#define GRIDLOG_COLLECTOR_PERF_SUSPENSIONS_H

#include "collector/sampler/sample.h"

#define SUSPENSIONS_MAX 8192

/* It lasts while both its job and its process do. */
struct suspension {
    int64_t incarnation; /* ABSENT: it needs no job */
    int64_t pid;         /* ABSENT: it needs no process */
    int64_t started;     /* which tells the process from a later one with its id */
};

/* Zero it to begin; with no path it keeps no file. */
struct suspensions {
    VECTOR(struct suspension) all;
    char *path;
};

void suspensions_load(struct suspensions *suspensions, const char *control_path);

/* Either may be ABSENT. */
MUST_CHECK bool suspensions_add(struct suspensions *suspensions, int64_t incarnation, int64_t pid,
                                struct error *error);

void suspensions_end_job(struct suspensions *suspensions, int64_t incarnation);

/* Drops the suspensions of jobs that the sample does not have. */
void suspensions_check_jobs(struct suspensions *suspensions, const struct sample *sample);

/* Drops the suspensions of processes that have ended, until it finds one that has not. */
void suspensions_check_processes(struct suspensions *suspensions);

void suspensions_release(struct suspensions *suspensions);

#endif
