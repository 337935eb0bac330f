/*
 * What is known of one attempt, for its report and for the rules. Numbers are in the units of their
 * names. NAN is what is not known, so every comparison with it is false.
 */
#ifndef GRIDLOG_ANALYSIS_JOB_STATS_H
#define GRIDLOG_ANALYSIS_JOB_STATS_H

#include <math.h>

#include "lib/store/read/profiles.h"

/* The run is cut into this many equal parts. */
#define COURSE_PARTS 48

struct node_facts {
    char *name; /* NULL for the whole of a job that is not known by node */
    double cores;
    double cpus;
    bool is_vacant; /* its collector ran, and the job never had a process there */

    /* Over the run. A field that rolls up as a sum is here per second. */
    double level[FACT_COUNT];
    double seconds[FACT_COUNT]; /* for how long each was measured */
    double memory[COURSE_PARTS];

    /* As in the lines, and rolled up over its incarnations. */
    int64_t exact[JOB_FIELD_COUNT];
    const char *command;
    int64_t covered_ms;
    bool is_tail_missing;
    bool is_unplaced; /* it is not known what time its totals cover */
};

enum origin { KNOWN_FROM_NOTHING, KNOWN_FROM_NODES, KNOWN_FROM_ACCOUNTING, KNOWN_FROM_WRAPPER };

struct job_stats {
    enum origin origin;
    bool is_slurms;
    bool has_completed;
    bool ran_out_of_memory;
    bool was_suspended;
    bool has_unplaced_lines; /* by a wrong clock or host name, so nothing is judged */

    /* The run, in Unix ms, and the time that it ran, suspensions apart. */
    int64_t since;
    int64_t until;
    double seconds;

    /* What it was given, on all its nodes together. */
    double node_count;
    double cpus;
    double gpus;
    double mem_bytes;
    double time_limit;
    double asked_cpus;

    VECTOR(struct node_facts) nodes; /* those that anything is known of, by name */

    /* The mean over the nodes that measured each part. */
    double course[TRACE_COUNT][COURSE_PARTS];
};

/* One fact over the nodes that have it. */
struct figure {
    size_t nodes;
    double total;
    double per_node; /* weighted by the time measured */
    double coverage_pct;
    int how; /* the weakest: JOB_MEASURED, JOB_ESTIMATED or JOB_SHARED */
    const struct node_facts *least;
    const struct node_facts *greatest;
};

struct figure job_stats_figure(const struct job_stats *facts, int fact);

/* The sum of `fact` as a share of the sum of `whole`, over the nodes that have both. */
double job_stats_percent(const struct job_stats *facts, int fact, int whole);

/* The sum of a fact over the nodes that have another as well. */
double job_stats_total_beside(const struct job_stats *facts, int fact, int other);

/* The busy share of the cores of the nodes that were measured. */
double job_stats_cpu_pct(const struct job_stats *facts);

int job_stats_how(const struct node_facts *node, int fact);

#define FOR_EACH_NODE(node, facts) \
    for (const struct node_facts *node = (facts)->nodes.items; \
         node != NULL && node < (facts)->nodes.items + (facts)->nodes.count; node++)

#endif
