/* What /proc says of one process. `proc` is that folder, open. On failure errno says why. */
#ifndef GRIDLOG_COLLECTOR_JOBS_PROCESS_H
#define GRIDLOG_COLLECTOR_JOBS_PROCESS_H

#include "lib/record/kinds/job.h"

#define PROCESS_PATH_SIZE 48

struct process {
    char name[JOB_COMMAND_MAX + 1];
    bool is_running;
    bool waits_in_exec; /* it has a new address space with no program in it yet */
    int64_t cpu;        /* where it ran last */
    int64_t threads;
    int64_t started_ms; /* since boot */
    int64_t user_us;
    int64_t system_us;
    int64_t faults;
    int64_t resident; /* bytes */

    /* Of the descendants that it has waited for. */
    int64_t reaped_user_us;
    int64_t reaped_system_us;
    int64_t reaped_faults;
};

/* A process's figures include the descendants that it has waited for; a thread's do not. */
struct traffic {
    int64_t read;
    int64_t written;
    int64_t storage; /* either way, so at least what it brought into the page cache */
    int64_t stored;  /* the part of that which it wrote */
};

/* Writes PID/NAME. Returns `path`. */
const char *process_path(char path[PROCESS_PATH_SIZE], int64_t pid, const char *name);

/*
 * These two read a thread if given an open /proc/PID/task. Reading the traffic of a process that
 * waits in exec takes as long as its wait, which may be for a file system.
 */
MUST_CHECK bool process_read(int proc, int64_t pid, struct process *process);
MUST_CHECK bool process_read_traffic(int proc, int64_t pid, struct traffic *traffic);

/* The same without its own threads' part. */
MUST_CHECK bool process_read_reaped_traffic(int proc, int64_t pid, struct traffic *traffic);

/* In bytes: its high-water mark, and the files that it has mapped now. A zombie has 0 of both. */
MUST_CHECK bool process_read_mark(int proc, int64_t pid, int64_t *mark, int64_t *mapped);

/* These two give ABSENT on failure. */
int64_t process_read_uid(int proc, int64_t pid);
int64_t process_read_titled_job(int proc, int64_t pid);

#endif
