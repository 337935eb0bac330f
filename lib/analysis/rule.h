/* Provides the helpers for rules/, whose verdict is clear (no finding) until a helper sets it. */
#ifndef GRIDLOG_ANALYSIS_RULE_H
#define GRIDLOG_ANALYSIS_RULE_H

#include "lib/analysis/diagnosis.h"
#include "lib/analysis/quantity.h"

/* Ends rules/ID.c, which has a function `judge`. The arguments are members of struct rule. */
#define DEFINE_RULE(id, ...) \
    const struct rule rule_##id = {.name = #id, .judge = judge, __VA_ARGS__}

#define MIB 1048576.0
#define GIB (1024 * MIB)

/* Slurm schedules less memory than the kernel has. */
#define SCHEDULED_MEMORY 0.9

/*
 * Each of these leaves the verdict unchecked, with the reason, where it gives false;
 * but a verdict stays clear where the nodes lack the hardware.
 */
bool rule_skip(struct rule_context *context, const char *reason);
bool rule_can_judge_run(struct rule_context *context); /* long enough, and all lines placed */
bool rule_can_use(struct rule_context *context, int stat);

/* The node's stat; NAN if it was shared with other jobs or measured for too little of the run. */
double rule_level(const struct rule_context *context, const struct node_stats *node, int stat);

/* The mean of that over the nodes that have it. */
double rule_mean(const struct rule_context *context, int stat);

struct worst {
    const struct node_stats *node;
    double score;
};

/* The node with the greatest score. If every score is NAN, it is NULL and the score -INFINITY. */
typedef double node_score(const struct rule_context *context, const struct node_stats *node);
struct worst rule_find_worst(const struct rule_context *context, node_score *score);

/* Whether the job left both the node's CPUs and its GPUs unused. */
bool rule_is_idle(const struct rule_context *context, const struct node_stats *node);

/* The CPUs of the nodes that worked, or of all if none did. */
struct cpu_use {
    double nodes;
    double cores;
    double busy;      /* cores */
    double wanted;    /* busy cores, or more where threads waited for a CPU */
    double peak;      /* busy CPUs of the whole job, in the busiest part of the run */
    double job_share; /* the share of the job's CPUs that these are, from 0 to 1 */
};

struct cpu_use rule_cpu_use(const struct rule_context *context);

/* Whether its GPUs work, so that its cores may be waiting for them. */
bool rule_feeds_gpus(const struct rule_context *context);

void rule_report(struct rule_context *context, double value, double threshold, const char *evidence,
                 ...) PRINTF_LIKE(4, 5);
void rule_advise(struct rule_context *context, const char *advice, ...) PRINTF_LIKE(2, 3);

/* Names the node to look at. Returns its name, or "its node" if that is not known. */
const char *rule_name_node(struct rule_context *context, const struct node_stats *node);

/* Shares of the core-hours and GPU-hours that the job was given, from 0 to 1. */
void rule_impact(struct rule_context *context, enum impact impact, double of_cores, double of_gpus);

/* Suggests as little of a resource as the job's measured bounds allow. */
void rule_suggest_less(struct rule_context *context, enum resource resource);

/* Suggests at least this many seconds, or CPUs or bytes on a node. */
void rule_suggest_more(struct rule_context *context, enum resource resource, double least);

/* Suggests the same tasks on this many nodes. */
void rule_suggest_packing(struct rule_context *context, double nodes);

/* Suggests avoiding the node that rule_name_node has named. */
void rule_suggest_exclusion(struct rule_context *context);

/* Suggests memory for this need of a node, with headroom, whether that is less or more. */
void rule_suggest_memory(struct rule_context *context, double bytes);

double rule_add_headroom(const struct thresholds *thresholds, double bytes);

/* A time limit of at least this many seconds, in round minutes. */
double rule_round_minutes(double seconds);

#endif
