#include "lib/analysis/job_stats.h"

#include "lib/record/launchers.h"

#include "lib/record/rollup.h"

static int find_how_field(int stat)
{
    if (stat >= JOB_GFLOPS && stat < JOB_COUNTERS_HOW)
        return JOB_COUNTERS_HOW;
    if (stat > JOB_TRAFFIC_HOW && stat <= JOB_FS_OPS)
        return JOB_TRAFFIC_HOW;
    if (stat >= JOB_GPUS && stat <= JOB_GPU_ENERGY_J)
        return JOB_GPUS_HOW;
    return stat == JOB_MEM_GB_PER_S ? JOB_MEM_GB_HOW : stat == JOB_ENERGY_J ? JOB_ENERGY_HOW : -1;
}

int job_stats_how(const struct node_stats *node, int stat)
{
    const int field = find_how_field(stat);

    return field >= 0 && node->exact[field] != ABSENT ? (int)node->exact[field] : JOB_MEASURED;
}

struct figure job_stats_figure(const struct job_stats *stats, int stat)
{
    struct figure figure = {0};
    double amount = 0;
    double seconds = 0;
    double covered = 0;

    FOR_EACH_NODE (node, stats) {
        const double level = node->level[stat];
        const double weight = fmax(node->seconds[stat], 0.001);

        if (isnan(level))
            continue;
        if (figure.nodes++ == 0 || level < figure.least->level[stat])
            figure.least = node;
        if (figure.greatest == NULL || level > figure.greatest->level[stat])
            figure.greatest = node;
        figure.total += level;
        figure.how = (int)number_max(figure.how, job_stats_how(node, stat));
        amount += level * weight;
        seconds += weight;
        covered += stats->seconds > 0 ? fmin(node->seconds[stat] / stats->seconds, 1) : 1;
    }
    figure.total = figure.nodes > 0 ? figure.total : NAN;
    figure.per_node = figure.nodes > 0 ? amount / seconds : NAN;
    figure.coverage_pct =
        100 * covered / (stats->origin == KNOWN_FROM_NODES ? stats->node_count : 1);
    return figure;
}

bool job_stats_lacks_source(const struct job_stats *stats, int stat)
{
    const bool is_counted =
        (stat >= JOB_GFLOPS && stat < JOB_COUNTERS_HOW) || stat == JOB_MEM_GB_PER_S;

    if (!is_counted && stat != JOB_FABRIC_BYTES && stat != JOB_FABRIC_ERRORS &&
        stat != JOB_SWAP_BYTES)
        return false;
    FOR_EACH_NODE (node, stats) {
        if (!isnan(node->level[stat]) || (is_counted && node->level[JOB_SUSPENDED_MS] > 0))
            return false;
    }
    return stats->origin == KNOWN_FROM_NODES;
}

double job_stats_total_beside(const struct job_stats *stats, int stat, int other)
{
    double total = NAN;

    FOR_EACH_NODE (node, stats) {
        if (!isnan(node->level[stat]) && !isnan(node->level[other]))
            total = (isnan(total) ? 0 : total) + node->level[stat];
    }
    return total;
}

double job_stats_percent(const struct job_stats *stats, int stat, int whole)
{
    const double all = job_stats_total_beside(stats, whole, stat);

    return all > 0 ? 100 * job_stats_total_beside(stats, stat, whole) / all : NAN;
}

double job_stats_cpu_pct(const struct job_stats *stats)
{
    double busy = 0;
    double cores = 0;

    FOR_EACH_NODE (node, stats) {
        if (!isnan(node->level[STAT_CPU_PCT])) {
            busy += node->level[STAT_CPU_PCT] * node->cores;
            cores += node->cores;
        }
    }
    return cores > 0 ? busy / cores : NAN;
}

double job_stats_efficiency_pct(const struct job_stats *stats, const struct thresholds *thresholds)
{
    const struct figure figure =
        job_stats_figure(stats, job_stats_may_use_gpus(stats) ? JOB_GPU_BUSY_PCT : STAT_CPU_PCT);

    if (figure.coverage_pct < thresholds->min_coverage || figure.how == JOB_SHARED)
        return NAN;
    return job_stats_may_use_gpus(stats) ? figure.per_node : job_stats_cpu_pct(stats);
}

static double coverage_of(double covered_ms, double whole_seconds)
{
    return whole_seconds > 0 ? floor(covered_ms / whole_seconds + 1e-6) / 10 : 100;
}

double job_stats_coverage_pct(const struct job_stats *stats)
{
    double covered_ms = 0;

    if (stats->origin != KNOWN_FROM_NODES)
        return stats->origin == KNOWN_FROM_WRAPPER ? 100 : 0;
    FOR_EACH_NODE (node, stats)
        covered_ms += (double)node->covered_ms;
    return coverage_of(covered_ms, stats->seconds * stats->node_count);
}

struct job_totals job_stats_totals(const struct job_stats *stats, const struct node_stats *only)
{
    const struct node_stats *first = only != NULL ? only : stats->nodes.items;
    const struct node_stats *end = only != NULL ? only + 1 : VECTOR_END(&stats->nodes);
    struct rollup_value sums[JOB_FIELD_COUNT] = {0};
    struct job_totals totals = {0};

    for (const struct node_stats *node = first; node < end; node++) {
        for (int field = 0; field < JOB_FIELD_COUNT; field++)
            rollup_add(&sums[field], ROLLUP_SUM, node->exact[field], 1);
        if (totals.command == NULL || (node->command != NULL && launchers_include(totals.command) &&
                                       !launchers_include(node->command)))
            totals.command = node->command;
        totals.is_tail_missing |= node->is_tail_missing;
    }
    for (int field = 0; field < JOB_FIELD_COUNT; field++)
        totals.sums[field] = rollup_result(&sums[field], ROLLUP_SUM);
    totals.coverage_pct = only != NULL ? coverage_of((double)only->covered_ms, stats->seconds)
                                       : job_stats_coverage_pct(stats);
    totals.cpu_us =
        job_stats_cpu_us(totals.sums[JOB_TOTAL_USER_US], totals.sums[JOB_TOTAL_SYSTEM_US]);
    return totals;
}
