/*
 * What the collector knows of a job that its cgroup does not, such as the I/O of its past steps.
 * Memos lie in a mapped file, so they outlive a restart or a crash and cost no system call.
 */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_STATE_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_STATE_H

#include "collector/jobs/cgroup.h"
#include "collector/jobs/process_count.h"

#define JOBS_MAX 2048

struct job_state {
    int64_t incarnation; /* 0 if the memo is free */
    int64_t began;
    int64_t total[USED_KINDS];
    int64_t banked[USED_KINDS]; /* the part of the total whose counters have gone */
    int64_t counted_cpu_us;     /* by the cgroup, when it was last read */
    struct cpu_split past_daemons_cpu;
    int64_t peak_used;
    int64_t peak_unneeded; /* the most that was charged beyond what it used */
    struct job_counts counts;
};

/* Zero it to begin. */
struct memos {
    struct memo_file *file;
    struct kept_file lock;
};

/* With no path, or one that cannot be had, they last only as long as the process. */
void memos_open(struct memos *memos, const char *path);

/* NULL if there is none. */
struct job_state *memos_find(const struct memos *memos, int64_t incarnation);

/* A new memo, with nothing used. At most JOBS_MAX are in use at once. */
struct job_state *memos_add(struct memos *memos, int64_t incarnation);

/* Frees every memo whose incarnation is not wanted. */
void memos_prune(struct memos *memos, bool (*is_wanted)(void *context, int64_t incarnation),
                 void *context);

void memos_close(struct memos *memos);

#endif
