/* Decides when the node's and the jobs' perf counters are opened, run, read and suspended. */
#ifndef GRIDLOG_COLLECTOR_PERF_COUNTING_H
#define GRIDLOG_COLLECTOR_PERF_COUNTING_H

#include "collector/perf/job_counters.h"
#include "collector/perf/suspensions.h"
#include "collector/sampler/loop.h"

/* Zero it to begin. */
struct counting {
    struct node_counters node;
    struct perf_reader node_reader;
    struct clocks counted_from;
    struct clocks written_at;
    unsigned topology_version;
    unsigned config_version;
    uint64_t logged_faults; /* a hash of them */
    bool logged_refusal;
    int64_t retry_ms; /* by the steady clock */
    int64_t pause_ms;

    VECTOR(struct job_counters *) jobs; /* by incarnation */
    struct suspensions suspensions;
    struct loop_timer sleep_timer;
    struct loop_timer suspension_timer;
};

/* Sets the counters' fields of the node, the sockets and the jobs. */
void counting_sample(struct counting *counting, const struct reader *reader, struct sample *sample);

void counting_follow_job(struct counting *counting, struct node_job *job, enum job_event event);

/* Closes every counter until the job or the process has ended. One of them may be ABSENT. */
MUST_CHECK bool counting_suspend(struct counting *counting, int64_t incarnation, int64_t pid,
                                 struct error *error);

/* In a profile: counts a process and its descendants as the job. False if not with every event. */
MUST_CHECK bool counting_attach(struct counting *counting, const struct node_job *job, int pid,
                                struct error *error);

void counting_release(struct counting *counting);

#endif
