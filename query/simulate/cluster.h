/* The simulated cluster: its nodes, partitions and jobs, and the loop that writes their lines. */
#ifndef GRIDLOG_QUERY_SIMULATE_CLUSTER_H
#define GRIDLOG_QUERY_SIMULATE_CLUSTER_H

#include "lib/base/memory.h"
#include "lib/record/record.h"
#include "query/simulate/sim_output.h"
#include "query/simulate/workloads.h"

#define GIB (INT64_C(1) << 30)

/* A node is handed out whole or in quarters. In a GPU node, each quarter has a card. */
#define SOCKETS 2
#define QUARTERS 4
#define QUARTER_CORES 16
#define QUARTER_BYTES (60 * GIB)
#define MEMORY_BYTES (256 * GIB)
#define GPU_BYTES (80 * GIB)
#define NODE_CORES_ALL (QUARTERS * QUARTER_CORES)
#define CORE_PEAK_GFLOPS 40.0
#define CORE_PEAK_GB_PER_S 6.0
#define CORE_IDLE_WATTS 1.8
#define GPU_IDLE_WATTS 65.0

/* The node of this number is throttled, in a cluster that has so many without GPUs. */
#define SLOW_NODE 23

/* A stream of lines. */
struct sender {
    char host[24];
    size_t index; /* the controller is 0 */
    uint64_t stream;
    int64_t seq;
};

struct job {
    const struct workload *workload;
    int64_t id, array_job, array_task; /* of tasks that wait: the first of them */
    int64_t count, restarts;
    int user, nodes;
    int64_t submitted, eligible, started, ended; /* the last is a plan until it has passed */
    int64_t length, limit;
    const char *end_state; /* the state that it will end in */
    const char *reason;    /* as last stated, while it waits */
    double speed;          /* how it does against others of its workload */
    size_t *hosts;         /* once it runs */
};

/* Amounts, which add up over time and over jobs. */
struct work {
    double user_us, system_us, iowait_us;
    double gflop, vector_gflop, ginstr, gcycles, mem_gb, joules;
    double read, written, fs_ops, fabric, fabric_errors, ethernet, swapped;
};

/* A job on one node. */
struct job_on_node {
    struct job *job; /* NULL if there is none */
    int rank;        /* which of the job's nodes this is */
    int64_t counted_until;
    struct work total;
    int64_t used_bytes, peak_bytes;
};

struct gpu_use {
    double busy_ms;
    int64_t used_bytes;
};

enum health { NODE_UP, NODE_DRAINED, NODE_DOWN };

struct node {
    struct sender sender;
    bool has_gpus;
    enum health health;
    int64_t repaired_at;
    const char *listed_as;
    int held;                          /* quarters, by the scheduler's count */
    struct job_on_node jobs[QUARTERS]; /* a job with the whole node is in the first */
    int64_t booted, completed, failed;
    double load[3];

    /* Since its last sample. */
    struct interval {
        struct work sockets[SOCKETS];
        struct gpu_use gpus[QUARTERS];
        int64_t tasks, task_ms, longest_ms, task_read, task_written, oom_kills;
    } interval;
};

typedef VECTOR(struct job *) job_list;

struct partition {
    const char *name;
    bool has_gpus;
    size_t first, count; /* its nodes */
    job_list waiting;
    int64_t demand; /* quarters that its jobs hold or wait for */
};

struct plan {
    const char *name;
    size_t node_count;
    uint64_t seed;
    int64_t start, epoch, full_poll;
};

struct cluster {
    struct plan plan;
    struct sim_output *output;
    struct prng prng;    /* for what happens */
    struct prng streams; /* apart, so that another start gives other streams for the same events */
    struct sender controller;
    struct node *nodes;
    struct partition partitions[2];
    job_list running;
    int64_t period, next_poll, next_full_poll, next_sample, next_id;
};

struct cluster *cluster_open(const struct plan *plan, struct sim_output *output);

/* When the next lines are due, and writing them. */
int64_t cluster_next_time(const struct cluster *cluster);
void cluster_step(struct cluster *cluster);

void cluster_close(struct cluster *cluster);

/* The rest is for the cluster's own parts. */

void cluster_new_stream(struct cluster *cluster, struct sender *sender);
void cluster_begin_line(const struct cluster *cluster, const struct sender *sender,
                        struct record *record, const struct kind *kind, int64_t at, int64_t span);
void cluster_emit(struct cluster *cluster, struct sender *sender, struct record *record);

/* Sets a field from a value in its unit. */
void cluster_set(struct record *record, int field, double value);

static inline int job_quarters_per_node(const struct job *job)
{
    return job->workload->nodes > 0 ? QUARTERS : 1;
}

static inline int64_t job_uid(const struct job *job)
{
    return 70000 + job->user;
}

void queue_poll(struct cluster *cluster, int64_t at);

/* A waiting job has a reason, and a running one has hosts. */
void poller_state_job(struct cluster *cluster, const struct job *job, const char *state,
                      int64_t at);
void poller_finish(struct cluster *cluster, int64_t at);

void node_sample(struct cluster *cluster, struct node *node, int64_t at);

/* Writes the job's line up to this time, or up to its end, at which it leaves the node. */
void job_on_node_sample(struct cluster *cluster, struct node *node, int quarter, int64_t at);

void work_add(struct work *sum, const struct work *part, double share);
double gpu_watts(double busy);

#endif
