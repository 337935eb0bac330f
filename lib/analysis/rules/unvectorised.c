/* Finds a job whose floating-point work uses few vector instructions. */
#include "lib/analysis/rule.h"

static void judge(struct rule_context *context)
{
    double gflops = 0;
    double vector = 0;
    double cores = 0;

    if (rule_feeds_gpus(context) || !rule_can_use(context, JOB_GFLOPS))
        return;
    FOR_EACH_NODE (node, context->stats) {
        if (!isnan(rule_level(context, node, JOB_GFLOPS))) {
            gflops += node->level[JOB_GFLOPS];
            cores += fmax(fmin(node->level[STAT_CORES_BUSY], node->cores), 1);
        }
    }
    if (gflops < context->thresholds->core_gflops * cores || !rule_can_use(context, JOB_VECTOR_PCT))
        return;
    gflops = 0;
    FOR_EACH_NODE (node, context->stats) {
        if (!isnan(rule_level(context, node, JOB_VECTOR_PCT) + node->level[JOB_GFLOPS])) {
            gflops += node->level[JOB_GFLOPS];
            vector += node->level[JOB_GFLOPS] * node->level[JOB_VECTOR_PCT];
        }
    }
    if (!(vector < context->thresholds->vector * gflops))
        return;
    rule_report(context, vector / gflops, context->thresholds->vector,
                "Vector instructions did %s of its %s GFLOP/s.",
                quantity_percent(vector / gflops).text, quantity_number(gflops).text);
    rule_advise(context, "Build it for these processors, as with -O3 -march=native, and link a "
                         "tuned BLAS.");
    rule_impact(context, IMPACT_AFFECTED, 1, 0);
}

DEFINE_RULE(unvectorised, .title = "Unvectorised floating point");
