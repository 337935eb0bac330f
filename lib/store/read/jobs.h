/* Reading jobs and wrapped tasks: their attempts, and what the nodes measured of them. */
#ifndef GRIDLOG_STORE_READ_JOBS_H
#define GRIDLOG_STORE_READ_JOBS_H

#include "lib/record/kinds/job.h"
#include "lib/store/db/job_row.h"
#include "lib/store/read/samples.h"

typedef VECTOR(struct attempt_row *) attempt_rows;

/* Each appends the attempts that were submitted by `now`, oldest first. */
void jobs_read_by_raw_id(struct store *store, int64_t cluster, int64_t job, int64_t now,
                         attempt_rows *attempts);
void jobs_read_by_submission(struct store *store, int64_t cluster, const char *name, int64_t now,
                             attempt_rows *attempts);
void jobs_read_by_task(struct store *store, int64_t cluster, const char *id_or_name, int64_t now,
                       attempt_rows *attempts);
void jobs_free_attempts(attempt_rows *attempts);

/* Its merged snapshots, or its task line. NULL only after a failure. Free it. */
struct record *jobs_read_record(struct store *store, const struct attempt_row *attempt);

/* The ids and names of the hosts that the attempt was given, by name. */
void jobs_read_hosts(struct store *store, const struct attempt_row *attempt, grid_hosts *hosts);

/* When and where an attempt ran, by the scheduler's clock. */
struct job_run {
    int64_t id; /* its attempt's */
    int64_t since;
    int64_t until;       /* the latest that it can have lasted */
    int64_t known_until; /* the earliest */
    int64_t uid;         /* ABSENT unless the caller sets it */
    bool has_ended;
    bool was_killed;
    bool was_resized;      /* it ended so */
    VECTOR(int64_t) hosts; /* in order */
};

typedef VECTOR(struct job_run) job_runs;

/*
 * Appends the runs of this attempt and of all others with its raw id, whoever may see those, oldest
 * first. An unfinished one can have lasted until `heard`, or the newest poll if that is later.
 */
void jobs_read_runs(struct store *store, int64_t cluster, const struct attempt_row *attempt,
                    int64_t heard, job_runs *runs);
bool jobs_run_lists(const struct job_run *run, int64_t host);
void jobs_free_runs(job_runs *runs);

/* One host's job lines of one incarnation, rolled up. */
struct job_summary {
    int64_t host;
    int64_t first_at;
    int64_t samples;
    struct record *values; /* `host` is its name, `at` the last line's, `span` the time covered */
    int64_t ms[JOB_FIELD_COUNT]; /* of a mean or a sum: the time in which it had a value */
};

typedef VECTOR(struct job_summary) job_summaries;

/* Of every job that has had this raw id, whoever may see it. Free the items and their values. */
void jobs_read_summaries(struct store *store, int64_t cluster, int64_t job,
                         job_summaries *summaries);

/* Visits the step lines of a summary's host and raw id in [from, to), oldest first. */
void jobs_visit_steps(struct store *store, const struct job_summary *summary, int64_t from,
                      int64_t to, sample_visitor *visit, void *context);

/* How much of [from, to) the host was online. */
int64_t jobs_online_ms(struct store *store, int64_t host, int64_t from, int64_t to);

/*
 * Whether the host's collector tracked jobs, by its last sample up to a time. If that is pruned, it
 * did if it is known to have written job lines, or else if it did at its next sample.
 */
bool jobs_are_tracked(struct store *store, int64_t host, int64_t at, bool has_job_lines);

/* What has been read since the last call. See reliance.h. */
struct reliance jobs_take_reliance(struct store *store);

/* Over the visible submissions of this name: Slurm's, or if there are none, wrapped tasks'. */
enum submission_state jobs_submission_state(struct store *store, int64_t cluster, const char *name,
                                            int64_t now);

/* Of one attempt. It is unheard if it timed out, and no full poll has shown since that it is gone.
 */
enum submission_state jobs_attempt_state(struct store *store, const struct attempt_row *attempt,
                                         int64_t now);

#endif
