/* Which of a cluster's attempts a read is about, and in which order. */
#ifndef GRIDLOG_STORE_READ_JOB_FILTER_H
#define GRIDLOG_STORE_READ_JOB_FILTER_H

#include "lib/store/db/attempt_row.h"
#include "lib/store/db/job_row.h"

enum job_key {
    FILTER_USERS,
    FILTER_ACCOUNTS,
    FILTER_PARTITIONS,
    FILTER_QOS,
    FILTER_JOBS,     /* as typed: 123 (with its array or components), 123_4, 123+1, a task's id */
    FILTER_STATES,   /* as of `now`, in capitals: attempt_state.name, or ATTEMPT_END_MISSED */
    FILTER_HOSTS,    /* single names; it ran on one of them */
    FILTER_NAMES,    /* names or shell patterns */
    FILTER_COMMANDS, /* the same, for the command that ran */
    FILTER_KEY_COUNT,
};

/* Greatest first, then by submit time and id. A job that lacks the value is last in any case. */
enum job_order {
    JOBS_BY_SUBMITTED,
    JOBS_BY_STARTED,
    JOBS_BY_ENDED,
    JOBS_BY_ELAPSED,
    JOBS_BY_CPUS,
    JOBS_BY_CORE_TIME,
    JOBS_BY_ID,
    JOBS_BY_EFFICIENCY, /* from here on, the key is in the job's row */
    JOBS_BY_WASTE,
    JOBS_BY_CPU_PCT,
    JOBS_BY_MEM_PCT,
    JOBS_BY_GPU_PCT,
    JOBS_BY_TIME_PCT,
    JOBS_BY_ENERGY,
};

/* Those that ran at some moment between the filter's times, and those of them that failed. */
enum job_only { ONLY_UNSET, ONLY_RAN, ONLY_FAILED };

typedef VECTOR(char *) text_list;

/* A job must match one value of each list that is not empty. Begin with {.to = NEVER}. */
struct job_filter {
    int64_t from; /* not done before this */
    int64_t to;   /* submitted before this */
    text_list lists[FILTER_KEY_COUNT];
    /* Optional: decides on a command; FILTER_COMMANDS then only narrows the search. */
    bool (*means_command)(const void *context, const char *command);
    const void *context;
    uint64_t findings; /* a bit for each rule; 0 for any job */

    /* For job_list_visit alone. */
    const char *search; /* a shell pattern for the name, in any letter case; or NULL */
    enum job_only only;
    bool omits_claimed;

    enum job_order order;
    bool is_reversed;
    int64_t limit; /* at most this many are visited; 0 for all */
};

/* It copies the value, and keeps the list sorted. */
void job_filter_add(struct job_filter *filter, enum job_key key, const char *value);
void job_filter_free(struct job_filter *filter);

bool job_filter_admits(const struct job_filter *filter, enum job_key key, const char *value);

/* Together these hold a job against all of the filter but its hosts. */
bool job_filter_admits_attempt(const struct job_filter *filter, const struct attempt_row *attempt,
                               int64_t now);
bool job_filter_admits_row(const struct job_filter *filter, const struct job_row *row);

#endif
