#include "lib/analysis/rule.h"

/* Means of instants, and so a little above 1 even where nothing ever leaves the core. */
#define ABOUT_ONE 1.2

static double crowding(const struct hearing *hearing, const struct node_facts *node)
{
    const double threads = rule_level(hearing, node, JOB_THREADS_RUNNING);
    const double cpus_of_a_core = node->cpus / node->cores;

    return node->cores >= 2 && node->level[JOB_CORES_RUNNING] <= ABOUT_ONE &&
                   node->level[FACT_CORES_BUSY] <= ABOUT_ONE * cpus_of_a_core
               ? threads
               : NAN;
}

static void judge(struct hearing *hearing)
{
    const double limit = hearing->limits->threads_per_cpu;
    const struct node_facts *worst = rule_find_worst(hearing, crowding);
    double lost_cpus = 0;

    if (hearing->facts->cpus <= hearing->facts->node_count ||
        !rule_can_use(hearing, JOB_CORES_RUNNING) || worst == NULL ||
        crowding(hearing, worst) < limit)
        return;
    FOR_EACH_NODE (node, hearing->facts)
        lost_cpus += crowding(hearing, node) >= limit ? node->cpus * (1 - 1 / node->cores) : 0;
    rule_find(hearing, crowding(hearing, worst), limit,
              "On %s, %s ran on one core while it held %s.", rule_blame(hearing, worst),
              quantity_count(crowding(hearing, worst), "thread").text,
              quantity_count(worst->cores, "core").text);
    rule_advise(hearing,
                "Check its pinning: srun --cpus-per-task and --cpu-bind, mpirun --bind-to, "
                "OMP_PLACES.");
    rule_stake(hearing, STAKE_WASTED, lost_cpus / hearing->facts->cpus, 0);
}

const struct rule rule_one_core = {
    .name = "one_core",
    .title = "All threads on one core",
    .judge = judge,
    .explains = RULE_BIT(idle_cores) | RULE_BIT(serial_code) | RULE_BIT(oversubscribed) |
                RULE_BIT(socket_imbalance),
};
