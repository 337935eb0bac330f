/* The node's jobs: which have come and gone, and when their lines are written. */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_TABLE_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_TABLE_H

#include "collector/jobs/job.h"
#include "collector/jobs/job_on_node.h"
#include "lib/base/log.h"

/* Zero it to begin. */
struct job_table {
    VECTOR(struct job *) jobs; /* by inode */
    VECTOR(struct job_folder) arrivals;
    int64_t left_out; /* past the limit */
    struct log_pause crowded;
    int64_t searched_at; /* 0 until the first search */
    int64_t searched_steady_ms;
    char boot_id[40];
    struct memos memos;
    struct stays stays;
    struct survey survey;
};

/* Reads every job, lends those that are open to the sample, and makes their lines due. */
MUST_CHECK bool job_table_sample(struct job_table *roster, const struct reader *reader,
                                 struct sample *sample, struct error *error);

/* Between samples, or while one waits for child processes. */
void job_table_take_notice(struct job_table *roster, const struct notice *notice);

void job_table_release(struct job_table *roster);

#endif
