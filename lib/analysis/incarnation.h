/*
 * An incarnation: a job's cgroup on one host, from its creation to its removal.
 * Its length and the order of its lines do not depend on the host's clock, which can step: they
 * come from spans, running totals and sequence numbers.
 */
#ifndef GRIDLOG_ANALYSIS_INCARNATION_H
#define GRIDLOG_ANALYSIS_INCARNATION_H

#include "lib/store/read/jobs.h"
#include "lib/store/read/profiles.h"

/* Slurm's times are whole seconds, and a sample can be dated 2 s before its reading. */
#define CLOCK_JITTER_MS (3 * SECOND_MS)

/* How long a cgroup usually outlives its job: Slurm's KillWait is 30 s. */
#define OVERRUN_MS MINUTE_MS

/* Lines between two steps of the clock. At `zero` by that clock, the incarnation began. */
struct clock_segment {
    int64_t from;
    int64_t to;
    int64_t zero;
};

struct incarnation {
    struct job_summary summary;
    int64_t node;     /* its host, or the one that this is another name of */
    const char *name; /* the node's; borrowed from a summary */
    int64_t began;    /* by the host's clock */
    int64_t length;
    int64_t shift; /* from the host's clock to the scheduler's */

    VECTOR(struct clock_segment) segments; /* empty unless the clock stepped */
    bool jumps_are_steps;                  /* also where the job was idle */
    bool is_unplaced;                      /* its totals are known, but not when it ran */
};

typedef VECTOR(struct incarnation) incarnations;

/* Takes over the summary's values. `longest_ms` is the longest run that it can belong to. */
struct incarnation incarnation_open(struct store *store, const struct job_summary *summary,
                                    int64_t longest_ms);
void incarnation_close(struct incarnation *incarnation);

/* Closes and removes those whose name the caller has set to NULL. */
void incarnations_remove_nameless(incarnations *all);

static inline int64_t incarnation_get(const struct incarnation *incarnation, int field)
{
    return record_get(incarnation->summary.values, field);
}

/* By the scheduler's clock. */
static inline int64_t incarnation_start(const struct incarnation *incarnation)
{
    return incarnation->began + incarnation->shift;
}

static inline int64_t incarnation_end(const struct incarnation *incarnation)
{
    return incarnation_start(incarnation) + incarnation->length;
}

/* A time that its host gave during it, by the scheduler's clock. ABSENT if that is ambiguous. */
int64_t incarnation_place(const struct incarnation *incarnation, int64_t at);

/* Visits its timeline by the scheduler's clock, if it has one. */
void incarnation_visit(struct store *store, const struct incarnation *incarnation,
                       bucket_visitor *visit, void *context);

/* The same with a bucket for each sample that ends in [from, to). False if they are pruned. */
MUST_CHECK bool incarnation_visit_samples(struct store *store,
                                          const struct incarnation *incarnation, int64_t from,
                                          int64_t to, bucket_visitor *visit, void *context);

#endif
