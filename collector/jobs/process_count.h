/*
 * A count of one job's processes and threads. List each step, then examine each, then finish.
 * Past PROCESS_COUNT_MOST processes or threads, an evenly spread sample is read and scaled up.
 */
#ifndef GRIDLOG_COLLECTOR_JOBS_PROCESS_COUNT_H
#define GRIDLOG_COLLECTOR_JOBS_PROCESS_COUNT_H

#include "collector/jobs/process.h"
#include "collector/sampler/reader.h"
#include "collector/sampler/sample.h"

#define PROCESS_COUNT_MOST 1024

/* What a step or job has used so far. */
enum {
    USED_USER_US,
    USED_SYSTEM_US,
    USED_READ,
    USED_WRITTEN,
    USED_STORAGE,
    USED_STORED,
    USED_OOM_KILLS,
    USED_KINDS
};

/* One step's processes. Zero it to begin, and keep it from one reading to the next. */
struct step_processes {
    bool is_extern;
    int64_t daemon_pid; /* 0, or where to find slurmstepd if the listing lacks it */

    bool is_listed;
    size_t first;
    size_t count;

    /* These leave out slurmstepd itself, and are ABSENT where not all could be read. */
    int64_t processes;
    int64_t used[USED_KINDS];
    int64_t first_pid; /* or 0 */
    struct process busiest;

    int64_t reaped_faults; /* the daemon's, when its traffic was read */
    struct traffic reaped;
};

struct process_totals {
    int64_t listed; /* daemons included */
    int64_t processes;
    int64_t threads;
    int64_t threads_running;
    int64_t cores_running;
    int64_t oldest_ms; /* since boot */

    /* These leave out slurmstepd. */
    int64_t faults;
    int64_t resident;
    int64_t eldest_pid; /* or 0 */
    int64_t eldest_started_ms;
};

/* The processes' high-water marks, in bytes. */
struct process_marks {
    int64_t sum; /* ABSENT if only a part of the processes was read */
    int64_t greatest;
    int64_t mapped; /* the files that they map now, once for each process */
};

struct counted_process {
    int64_t pid;
    int64_t threads;
    int64_t weight; /* how many it stands for */
};

/* Zero it to begin. It serves every job in turn. */
struct process_count {
    struct kept_file proc;
    bool logged_unreadable;
    const struct topology *topology;
    VECTOR(int) pids;
    VECTOR(struct counted_process) examined;
    VECTOR(struct counted_process) threaded;
    struct process_totals totals;
    bool is_partial;
    uint64_t cores[MAX_CPUS / 64];
};

void process_count_begin(struct process_count *processes, const struct reader *reader,
                         const struct topology *topology);

/* Lists the processes in a cgroup folder and below. */
void process_count_list(struct process_count *processes, int parent, const char *path,
                        struct step_processes *members);

void process_count_examine(struct process_count *processes, struct step_processes *members);

struct process_totals process_count_finish(struct process_count *processes);

/* Of those that were examined. It follows process_count_finish. */
MUST_CHECK bool process_count_read_marks(const struct process_count *processes,
                                         struct process_marks *marks);

void process_count_release(struct process_count *processes);

#endif
