/* The table of the node's jobs: finds those that start and end, and decides when lines are due. */
#ifndef GRIDLOG_COLLECTOR_JOBS_JOB_TABLE_H
#define GRIDLOG_COLLECTOR_JOBS_JOB_TABLE_H

#include "collector/jobs/job.h"
#include "collector/jobs/job_tally.h"
#include "lib/base/log.h"

/* Zero it to begin. */
struct job_table {
    VECTOR(struct job *) jobs; /* by inode */
    VECTOR(struct job_folder) new_folders;
    int64_t left_out; /* past the limit */
    struct log_pause limit_pause;
    int64_t searched_at; /* 0 until the first search */
    int64_t searched_steady_ms;
    char boot_id[40];
    struct job_states states;
    struct jobs_on_node on_node;
    struct job_context context;
};

/* Reads every job, lists those that are open in the sample, and makes their lines due. */
MUST_CHECK bool job_table_sample(struct job_table *table, const struct reader *reader,
                                 struct sample *sample, struct error *error);

/* These two are for the time between samples, or while one waits for child processes. */
void job_table_refresh(struct job_table *table);
void job_table_take_notice(struct job_table *table, const struct notice *notice);

void job_table_release(struct job_table *table);

#endif
