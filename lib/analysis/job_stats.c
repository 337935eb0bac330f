#include "lib/analysis/job_stats.h"

static int find_how_field(int fact)
{
    if (fact >= JOB_GFLOPS && fact < JOB_COUNTERS_HOW)
        return JOB_COUNTERS_HOW;
    if (fact > JOB_TRAFFIC_HOW && fact <= JOB_FS_OPS)
        return JOB_TRAFFIC_HOW;
    if (fact >= JOB_GPUS && fact <= JOB_GPU_ENERGY_J)
        return JOB_GPUS_HOW;
    return fact == JOB_MEM_GB_PER_S ? JOB_MEM_GB_HOW : fact == JOB_ENERGY_J ? JOB_ENERGY_HOW : -1;
}

int job_stats_how(const struct node_facts *node, int fact)
{
    const int field = find_how_field(fact);

    return field >= 0 && node->exact[field] != ABSENT ? (int)node->exact[field] : JOB_MEASURED;
}

struct figure job_stats_figure(const struct job_stats *facts, int fact)
{
    struct figure figure = {0};
    double amount = 0;
    double seconds = 0;
    double covered = 0;

    FOR_EACH_NODE (node, facts) {
        const double level = node->level[fact];
        const double weight = fmax(node->seconds[fact], 0.001);

        if (isnan(level))
            continue;
        if (figure.nodes++ == 0 || level < figure.least->level[fact])
            figure.least = node;
        if (figure.greatest == NULL || level > figure.greatest->level[fact])
            figure.greatest = node;
        figure.total += level;
        figure.how = (int)number_max(figure.how, job_stats_how(node, fact));
        amount += level * weight;
        seconds += weight;
        covered += facts->seconds > 0 ? fmin(node->seconds[fact] / facts->seconds, 1) : 1;
    }
    figure.total = figure.nodes > 0 ? figure.total : NAN;
    figure.per_node = figure.nodes > 0 ? amount / seconds : NAN;
    figure.coverage_pct =
        100 * covered / (facts->origin == KNOWN_FROM_NODES ? facts->node_count : 1);
    return figure;
}

double job_stats_total_beside(const struct job_stats *facts, int fact, int other)
{
    double total = NAN;

    FOR_EACH_NODE (node, facts) {
        if (!isnan(node->level[fact]) && !isnan(node->level[other]))
            total = (isnan(total) ? 0 : total) + node->level[fact];
    }
    return total;
}

double job_stats_percent(const struct job_stats *facts, int fact, int whole)
{
    const double all = job_stats_total_beside(facts, whole, fact);

    return all > 0 ? 100 * job_stats_total_beside(facts, fact, whole) / all : NAN;
}

double job_stats_cpu_pct(const struct job_stats *facts)
{
    double busy = 0;
    double cores = 0;

    FOR_EACH_NODE (node, facts) {
        if (!isnan(node->level[FACT_CPU_PCT])) {
            busy += node->level[FACT_CPU_PCT] * node->cores;
            cores += node->cores;
        }
    }
    return cores > 0 ? busy / cores : NAN;
}
