/* Judging an attempt by every rule. See docs/findings.md. */
#ifndef GRIDLOG_ANALYSIS_DIAGNOSIS_H
#define GRIDLOG_ANALYSIS_DIAGNOSIS_H

#include "lib/analysis/job_stats.h"
#include "lib/config/thresholds.h"

/* Each is defined in rules/NAME.c. */
/* clang-format off */
#define RULES(X) \
    X(memory_limit) \
    X(stalled) \
    X(idle_nodes) \
    X(one_core) \
    X(serial_code) \
    X(idle_cores) \
    X(gpu_unused) \
    X(gpu_underused) \
    X(node_imbalance) \
    X(socket_imbalance) \
    X(oversubscribed) \
    X(io_bound) \
    X(low_clock) \
    X(swapping) \
    X(memory_growth) \
    X(fabric_errors) \
    X(fabric_unused) \
    X(memory_excess) \
    X(time_limit) \
    X(bandwidth_bound) \
    X(unvectorised)
/* clang-format on */

#define RULE_CONSTANT(name) RULE_##name,
enum { RULES(RULE_CONSTANT) RULE_COUNT };

#define RULE_BIT(name) (UINT64_C(1) << RULE_##name)

#define VERDICT_OPTIONS 4

enum verdict_status {
    VERDICT_CLEAR, /* also where the rule does not apply */
    VERDICT_FOUND,
    VERDICT_UNCHECKED,
};

/* What became of the hours at stake. */
enum stake { STAKE_AFFECTED, STAKE_RESERVED, STAKE_WASTED };

struct verdict {
    enum verdict_status status;
    const char *reason; /* why it is unchecked */

    char evidence[400];
    char advice[240];
    const char *host; /* the node to look at, if one stands out; it is the facts' */
    double value;     /* what was held against the threshold */
    double threshold;

    char options[VERDICT_OPTIONS][48]; /* of sbatch */
    size_t option_count;

    enum stake stake;
    double core_hours;
    double gpu_hours;
    double memory_gib_hours;
};

/* What a rule works with. */
struct hearing {
    const struct job_stats *facts;
    const struct thresholds *limits;
    struct verdict *verdict;
};

struct rule {
    const char *name;
    const char *title;
    void (*judge)(struct hearing *hearing);
    uint64_t explains;  /* the rules whose findings would only repeat this one */
    bool takes_any_run; /* it calls rule_can_judge_run itself */
    bool adds_to_waste; /* no other rule counts the hours that it does */
};

extern const struct rule *const diagnosis_rules[RULE_COUNT];

struct diagnosis {
    struct verdict verdicts[RULE_COUNT];

    /* No hour is counted twice. */
    double wasted_core_hours;
    double wasted_gpu_hours;
    double unused_memory_gib_hours;
    int main_cause; /* the rule that wasted most, or -1 */
    bool is_judged; /* its use of the CPUs could be checked, or something was found */
};

void diagnose(const struct job_stats *facts, const struct thresholds *limits,
              struct diagnosis *diagnosis);

/* Core-hours and GPU-hours on one scale, for ranking. */
double diagnosis_weigh(const struct thresholds *limits, double core_hours, double gpu_hours);

/* The rule's index, in any letter case and with `-` for `_`; else -1. */
int diagnosis_find_rule(const char *name);

#endif
