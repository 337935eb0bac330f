/*
 * The part of a job's state that its cgroup does not keep, such as the I/O of its past steps.
 * It is in a mapped file, so it outlives a restart or a crash and costs no system call.
 */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_STATE_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_STATE_H

#include "collector/jobs/memory_bound.h"

#define JOBS_MAX 2048

struct job_state {
    int64_t incarnation; /* 0 if the entry is free */
    int64_t began;
    int64_t total[USED_KINDS];
    int64_t carried[USED_KINDS]; /* the part of the total from ended steps or restarted counters */
    int64_t counted_cpu_us;      /* by the cgroup, when it was last read */
    struct cpu_split past_daemons_cpu;
    int64_t peak_used;
    int64_t peak_unneeded; /* the most that was charged beyond what it used */
    struct memory_bound memory_bound;
    int64_t memory_read_at;
    struct job_counts counts;
};

/* Zero it to begin. */
struct job_states {
    struct job_state_file *file;
    struct kept_file lock;
};

/* With no path, or one that cannot be had, the entries last only as long as the process. */
void job_states_open(struct job_states *states, const char *path);

/* NULL if there is none. */
struct job_state *job_states_find(const struct job_states *states, int64_t incarnation);

/* A new entry, with nothing used. At most JOBS_MAX are in use at once. */
struct job_state *job_states_add(struct job_states *states, int64_t incarnation);

/* Frees every entry whose incarnation is not wanted. */
void job_states_prune(struct job_states *states,
                      bool (*is_wanted)(void *context, int64_t incarnation), void *context);

void job_states_close(struct job_states *states);

#endif
