/* What each job of a period says of each of its hosts, for each kind of evidence. */
#ifndef GRIDLOG_ANALYSIS_SUSPECTS_TESTIMONY_H
#define GRIDLOG_ANALYSIS_SUSPECTS_TESTIMONY_H

#include "lib/analysis/suspects/evidence.h"

/* Sets have a bit for each kind. */
struct judged_job {
    int64_t attempt;
    int64_t job;
    int64_t started;
    int64_t until;
    int64_t user; /* a hash of the name */
    unsigned speaks;
    unsigned faults;
};

struct job_on_host {
    int64_t host;
    const struct judged_job *job;
    unsigned blames;
    double *figures; /* by kind; NULL if it has none */
};

struct testimony {
    VECTOR(struct judged_job) jobs;
    VECTOR(struct job_on_host) placements; /* by host, and then oldest first */
};

struct testimony testimony_read(const struct analysis_scope *scope, int64_t from, int64_t to);
void testimony_free(struct testimony *testimony);

/* Sorts them. NAN if there is none. */
double testimony_median(double *values, size_t count);

#endif
