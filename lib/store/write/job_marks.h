/*
 * Marks which job rows a transaction makes stale, for readers and for whoever fills the rows.
 * Marks are only appended, so writers never wait for each other over them.
 */
#ifndef GRIDLOG_STORE_WRITE_JOB_MARKS_H
#define GRIDLOG_STORE_WRITE_JOB_MARKS_H

#include "lib/store/db/job_row.h"

/* Zero it to begin. */
struct job_marks {
    VECTOR(struct job_mark) jobs;
    VECTOR(struct host_span) spans;
    int64_t pruned_before;
};

/* Its row, snapshots or hosts have changed, or are deleted. `job` is ABSENT for a wrapped task. */
void job_marks_add_attempt(struct job_marks *marks, int64_t cluster, int64_t attempt, int64_t job);

/* For each line that is new or is loaded again. It ignores those that only change an attempt. */
void job_marks_add_line(struct job_marks *marks, int64_t cluster, int64_t host,
                        const struct record *line);

void job_marks_add_span(struct job_marks *marks, struct host_span span);

/* Samples from before the cutoff are deleted. */
void job_marks_add_pruning(struct job_marks *marks, int64_t cutoff);

/* Writes marks for the jobs whose step lines from before this time are about to be deleted. */
void job_marks_write_steps(struct db *db, int64_t before);

/* By cluster, job and attempt. It also drops repeats, and joins spans that are near. */
void job_marks_sort(struct job_marks *marks);
void job_marks_free(struct job_marks *marks);

/* In the transaction that makes the changes. It leaves the marks empty. */
void job_marks_write(struct db *db, struct job_marks *marks);

#endif
