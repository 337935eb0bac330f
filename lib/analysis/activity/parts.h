/* What the files of this folder share: a job's part on one node, and the steps of a reading. */
#ifndef GRIDLOG_ANALYSIS_ACTIVITY_PARTS_H
#define GRIDLOG_ANALYSIS_ACTIVITY_PARTS_H

#include "lib/analysis/activity/activity.h"
#include "lib/store/read/running.h"

/* Integers, so that no sum depends on the order of the rows. */
struct timed_sum {
    int64_t amount;
    int64_t ms;
};

enum node_sum {
    SUM_CPU_US,
    SUM_CORE_USE,
    SUM_GPU_USE,
    SUM_IO,
    SUM_OPS,
    SUM_FABRIC,
    SUM_ENERGY,
    SUM_GPU_ENERGY,
    SUM_COUNT,
};

enum work { WORK_ANY, WORK_GPU, WORK_COUNT };

/* What the job's lines from one node say, within the window. */
struct node_window {
    struct timed_sum sums[SUM_COUNT];
    int64_t until; /* the time that is accounted for */
    int64_t span;  /* of the newest line; 0 if there is none */
    int64_t covered_ms;
    int64_t vacant_ms; /* without the job's cgroup */
    int64_t vacant_until;
    int64_t closed;
    int64_t cpus, cores, node_cores, gpus, idle_gpus;
    int64_t idle_since[WORK_COUNT]; /* ABSENT if the newest line does not tell */
    bool has_worked[WORK_COUNT];
    bool is_measured;
    bool has_company; /* another job was on the node */
    int64_t first_memory, first_memory_at, memory, memory_at, memory_limit;
    int memory_rises; /* less the samples in which it did not */
    int64_t command_us;
};

struct activity_node {
    int64_t host;
    struct activity_job *job; /* these three hold while a node_index does */
    int64_t job_id;
    struct activity_node *next; /* on the same host */
    struct node_window window;
    struct activity_figures figures;
};

#define FOR_EACH_PART(node, job) \
    for (struct activity_node *node = (job)->nodes; node < (job)->nodes + (job)->node_count; node++)

/* Some jobs' nodes by host id. */
struct node_index {
    struct activity_node **first;
    int64_t size;
};

/* Free `first`. */
struct node_index node_index_make(struct activity_job *jobs, size_t count);

static inline struct activity_node *node_index_first(const struct node_index *index, int64_t host)
{
    return host < index->size ? index->first[host] : NULL;
}

/* The node that a job line is of, or NULL. */
struct activity_node *node_index_find(const struct node_index *index, int64_t host,
                                      const struct record *line);

/* The matching jobs and their nodes, with nothing measured. */
struct activity activity_choose(const struct analysis_scope *scope,
                                const struct activity_query *query);

/* Makes the first so many jobs complete. */
void activity_complete(struct activity *activity, size_t count);

/* Fills in the first jobs' windows: for idle cores and one key, or with KEY_COUNT for all. */
void window_read(struct activity *activity, size_t count, enum activity_key key);

/* The part of a line's interval that lies after a time. */
static inline int64_t window_overlap(const struct record *line, int64_t since)
{
    return line->span > 0 ? number_max(number_min(line->span, line->at - since), 0) : 0;
}

/* Whether the line that follows one of this time and span is not overdue. */
bool window_is_current(int64_t at, int64_t span, int64_t now);

/* Adds the share of an amount, which may be ABSENT, that falls in `ms` of the span. */
void timed_sum_add(struct timed_sum *sum, int64_t amount, int64_t ms, int64_t span);

/* Whether these levels, any of which may be NAN, show that work: 1, 0, or ABSENT if unknown. */
int64_t work_is_done(const struct thresholds *thresholds, enum work work, bool has_gpus,
                     const double level[SERIES_COUNT]);

/* Follows the idleness of the first jobs' nodes back past the window. */
void idle_history_read(struct activity *activity, size_t count);

struct activity_figures figures_unknown(void);

/* Works out a job's figures from its nodes' windows. */
void figures_of_job(const struct analysis_scope *scope, struct activity_job *job);

/* Greatest first, and NAN last. */
int figures_compare(const struct activity_figures *a, const struct activity_figures *b,
                    enum activity_key key);
void figures_add(struct activity_figures *sum, const struct activity_figures *part);

/* By what does not depend on the store. */
int activity_compare_ids(const struct activity_job *a, const struct activity_job *b);

static inline int compare_falling(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a < b) - (a > b);
}

#endif
