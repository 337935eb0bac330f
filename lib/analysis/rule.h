/* What a rule calls. Its verdict is clear until one of these says otherwise. */
#ifndef GRIDLOG_ANALYSIS_RULE_H
#define GRIDLOG_ANALYSIS_RULE_H

#include "lib/analysis/diagnosis.h"
#include "lib/analysis/quantity.h"

#define RULE_DECLARATION(name) extern const struct rule rule_##name;
RULES(RULE_DECLARATION)

#define MIB 1048576.0
#define GIB (1024 * MIB)

/* Each of these leaves the verdict unchecked, with the reason, where it gives false. */
bool rule_cannot(struct hearing *hearing, const char *reason);
bool rule_can_judge_run(struct hearing *hearing); /* long enough, and all lines placed */
bool rule_can_use(struct hearing *hearing, int fact);
bool rule_can_follow(struct hearing *hearing, enum trace trace);

/* The node's fact; NAN if it was shared with other jobs or measured for too little of the run. */
double rule_level(const struct hearing *hearing, const struct node_facts *node, int fact);

/* The mean of that over the nodes that have it. */
double rule_mean(const struct hearing *hearing, int fact);

/* The node with the greatest score, which may be NAN for any of them; NULL if it is for all. */
typedef double node_score(const struct hearing *hearing, const struct node_facts *node);
const struct node_facts *rule_find_worst(const struct hearing *hearing, node_score *score);

/* Whether the job left both the node's CPUs and its GPUs unused. */
bool rule_is_idle(const struct hearing *hearing, const struct node_facts *node);

/* The CPUs of the nodes that worked, or of all if none did. */
struct cpu_use {
    double nodes;
    double cores;
    double busy;     /* cores */
    double wanted;   /* busy cores, or more where threads waited for a CPU */
    double peak;     /* busy CPUs of the whole job, in the busiest part of the run */
    double job_part; /* the share of the job's CPUs that these are, from 0 to 1 */
};

struct cpu_use rule_cpu_use(const struct hearing *hearing);

/* Whether its GPUs work, so that its cores may be waiting for them. */
bool rule_feeds_gpus(const struct hearing *hearing);

void rule_find(struct hearing *hearing, double value, double threshold, const char *evidence, ...)
    PRINTF_LIKE(4, 5);
void rule_advise(struct hearing *hearing, const char *advice, ...) PRINTF_LIKE(2, 3);

/* Names the node to look at. Returns its name, or words that can stand for it. */
const char *rule_blame(struct hearing *hearing, const struct node_facts *node);

/* Shares of the core-hours and GPU-hours that the job was given, from 0 to 1. */
void rule_stake(struct hearing *hearing, enum stake stake, double of_cores, double of_gpus);

/* An option of sbatch. It is left out for what is not Slurm's. */
void rule_suggest(struct hearing *hearing, const char *option, ...) PRINTF_LIKE(2, 3);

/* The most memory that the job can have needed on the node. */
double rule_memory_need(const struct node_facts *node);

/* Suggests --mem for this need of each node, with headroom. */
void rule_suggest_memory(struct hearing *hearing, double bytes);

/* For a job that is to keep only this share of each node's CPUs, and with them of its memory. */
void rule_keep_memory(struct hearing *hearing, double kept);

#endif
