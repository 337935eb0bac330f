/*
 * What the running jobs are doing, over a recent window. See gridlog-top(1).
 * A figure that is not known is NAN. Nothing is idle on a node whose lines have a long gap or have
 * stopped, nor while a job may have been suspended.
 */
#ifndef GRIDLOG_ANALYSIS_ACTIVITY_ACTIVITY_H
#define GRIDLOG_ANALYSIS_ACTIVITY_ACTIVITY_H

#include "lib/analysis/lists/job_list.h"
#include "lib/base/text.h"

#define ACTIVITY_WINDOW_MS (5 * MINUTE_MS)
#define ACTIVITY_LONGEST_WINDOW_MS HOUR_MS

enum activity_key {
    ACTIVITY_IDLE_CORES, /* held, less those in use */
    ACTIVITY_IDLE_GPUS,  /* cards that ran next to nothing in every sample */
    ACTIVITY_MEMORY,     /* percent of the limit on the fullest node, in the newest sample */
    ACTIVITY_IO,         /* bytes per second that its own processes read and wrote */
    ACTIVITY_OPS,        /* per second, on its nodes' network file systems */
    ACTIVITY_FABRIC,     /* bytes per second */
    ACTIVITY_POWER,      /* watts, its GPUs included */
    ACTIVITY_KEY_COUNT,
};

/* Sums over the nodes that were measured. */
struct activity_figures {
    double of[ACTIVITY_KEY_COUNT];
    int how[ACTIVITY_KEY_COUNT]; /* JOB_MEASURED, JOB_ESTIMATED or JOB_SHARED */
    double cores;
    double gpus;
    double busy_gpus; /* the cards' shares of the time, added up */
};

/* For how long some work has not been done, up to the newest sample. It ends at a gap. */
struct idle_time {
    double seconds;     /* 0 while it is done; it goes back past the window */
    bool worked_before; /* it was seen done in this run */
};

struct activity_node;

struct activity_job {
    struct attempt_row *attempt;
    const char *state;
    int64_t elapsed_ms;
    bool is_suspended;
    bool is_confirmed; /* the poller vouches for that state now */
    size_t node_count;
    size_t measured_nodes;
    double coverage_pct; /* of its nodes' time in the window */
    int64_t window_ms;   /* shorter than asked for if it has just started or resumed */
    struct activity_figures figures;

    /* The rest, and the figures other than idle cores and the order's, are for complete jobs. */
    struct record *record; /* kind_attempt: partition, QOS, time limit and so on; may be NULL */
    char command[TEXT_ESCAPED_SIZE(JOB_COMMAND_MAX)];
    struct idle_time idle;     /* no CPU time, GPU time or I/O on any node */
    struct idle_time gpu_idle; /* no GPU time on any card */
    double idle_nodes;         /* those with no work in the whole window */
    double idle_nodes_seconds; /* the least of their idle times */
    double memory_bytes;       /* these three are of its fullest node */
    double memory_limit_bytes;
    double memory_bytes_per_s; /* over the window; 0 unless it rose in most samples */

    struct activity_node *nodes; /* for this folder */
    int64_t since;
};

struct activity_query {
    const struct job_filter *filter; /* its order and limit are not used */
    int64_t window_ms;
    enum activity_key order;
    size_t limit;      /* only this many are made complete, which is much quicker; 0 for all */
    bool only_wasting; /* those that leave much unused, worst first, whatever the order */
};

struct activity {
    const struct analysis_scope *scope;
    int64_t window_ms;                /* at least an epoch */
    VECTOR(struct activity_job) jobs; /* all that match, greatest first and unmeasured last */
    size_t complete;                  /* the first so many */
    struct activity_node *nodes;
};

struct activity activity_read(const struct analysis_scope *scope,
                              const struct activity_query *query);
void activity_free(struct activity *activity);

/* Several jobs together. A figure that some of them share on a node is counted once. */
struct activity_group {
    const char *user; /* borrowed; NULL for the total */
    size_t jobs;
    size_t measured_jobs;
    size_t idle_jobs;
    struct activity_figures figures;    /* memory is that of the fullest */
    const struct activity_job *top_job; /* its first in the order */
};

typedef VECTOR(struct activity_group) activity_groups;

/* Of jobs that are not complete, only idle cores and the order's figure are right. */
struct activity_group activity_total(const struct activity *activity);

/* Greatest first. Free the items. */
activity_groups activity_by_user(const struct activity *activity, enum activity_key order);

#endif
