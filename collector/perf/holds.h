/* Who has asked for the counters to be left alone. A file carries that across a restart. */
#ifndef GRIDLOG_COLLECTOR_PERF_HOLDS_H
#define GRIDLOG_COLLECTOR_PERF_HOLDS_H

#include "collector/sampler/sample.h"

#define HOLDS_MAX 8192

/* It lasts while both its job and its process do. */
struct hold {
    int64_t incarnation; /* ABSENT: it needs no job */
    int64_t pid;         /* ABSENT: it needs no process */
    int64_t started;     /* which tells the process from a later one with its id */
};

/* Zero it to begin; with no path it keeps no file. */
struct holds {
    VECTOR(struct hold) all;
    char *path;
};

void holds_load(struct holds *holds, const char *control_path);

/* Either may be ABSENT. */
MUST_CHECK bool holds_add(struct holds *holds, int64_t incarnation, int64_t pid,
                          struct error *error);

void holds_end_job(struct holds *holds, int64_t incarnation);

/* Drops the holds of jobs that the sample does not have. */
void holds_check_jobs(struct holds *holds, const struct sample *sample);

/* Drops the holds of processes that have ended, until it finds one that has not. */
void holds_check_processes(struct holds *holds);

void holds_release(struct holds *holds);

#endif
