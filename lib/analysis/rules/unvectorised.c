#include "lib/analysis/rule.h"

static void judge(struct hearing *hearing)
{
    double gflops = 0;
    double vector = 0;
    double cores = 0;

    if (rule_feeds_gpus(hearing) || !rule_can_use(hearing, JOB_GFLOPS))
        return;
    FOR_EACH_NODE (node, hearing->facts) {
        if (!isnan(rule_level(hearing, node, JOB_GFLOPS))) {
            gflops += node->level[JOB_GFLOPS];
            cores += fmax(fmin(node->level[FACT_CORES_BUSY], node->cores), 1);
        }
    }
    if (gflops < hearing->limits->core_gflops * cores || !rule_can_use(hearing, JOB_VECTOR_PCT))
        return;
    gflops = 0;
    FOR_EACH_NODE (node, hearing->facts) {
        if (!isnan(rule_level(hearing, node, JOB_VECTOR_PCT) + node->level[JOB_GFLOPS])) {
            gflops += node->level[JOB_GFLOPS];
            vector += node->level[JOB_GFLOPS] * node->level[JOB_VECTOR_PCT];
        }
    }
    if (!(vector < hearing->limits->vector * gflops))
        return;
    rule_find(hearing, vector / gflops, hearing->limits->vector,
              "Vector instructions did %s of its %s GFLOP/s.",
              quantity_percent(vector / gflops).text, quantity_number(gflops).text);
    rule_advise(hearing, "Build it for these processors, as with -O3 -march=native, and link a "
                         "tuned BLAS.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 0);
}

const struct rule rule_unvectorised = {
    .name = "unvectorised",
    .title = "Unvectorised floating point",
    .judge = judge,
};
