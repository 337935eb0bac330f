/* Finds a job on a GPU that had a hardware error. That often ends the job, so any run counts. */
#include <stdio.h>

#include "lib/analysis/rule.h"

static double count_errors(const struct rule_context *context, const struct node_stats *node)
{
    (void)context;
    return fmax((double)node->exact[JOB_GPU_ECC_ERRORS], 0) + (node->exact[JOB_GPU_XID] != ABSENT);
}

static void judge(struct rule_context *context)
{
    const struct worst worst = rule_find_worst(context, count_errors);
    char xid[32] = "";

    if (worst.score < 1)
        return;

    const double ecc = (double)worst.node->exact[JOB_GPU_ECC_ERRORS];
    if (worst.node->exact[JOB_GPU_XID] != ABSENT)
        snprintf(xid, sizeof xid, "Xid %d%s", (int)worst.node->exact[JOB_GPU_XID],
                 ecc > 0 ? " and " : "");
    rule_report(context, worst.score, 1, "A GPU of %s reported %s%s.",
                rule_name_node(context, worst.node), xid,
                ecc > 0 ? quantity_count(ecc, "uncorrected memory error").text : "");
    rule_advise(context, "Check the run's results, and tell the administrators.");
    rule_impact(context, IMPACT_AFFECTED, 1, 1);
    rule_suggest_exclusion(context);
}

DEFINE_RULE(gpu_errors, .title = "GPU errors", .takes_any_run = true);
