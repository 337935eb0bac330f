#include "query/api/job/figures.h"

#include "lib/analysis/memory_need.h"
#include "lib/record/kinds/node.h"

static json_object *describe_how(const struct job_stats *stats, int how)
{
    static const char *const names[] = {
        [JOB_MEASURED] = "measured", [JOB_ESTIMATED] = "estimated", [JOB_SHARED] = "shared"};

    return reply_text(stats->origin == KNOWN_FROM_ACCOUNTING ? "accounting" : names[how]);
}

static json_object *describe_node(const struct node_stats *node, const struct job_metric *metric)
{
    json_object *object = reply_object();

    reply_put(object, "host_id", reply_text(node->name));
    reply_put(object, "value", reply_real(node->level[metric->stat], metric->decimals));
    return object;
}

static json_object *describe_profile(const struct job_stats *stats, const struct job_metric *metric)
{
    json_object *profile = reply_array();

    for (int part = 0; part < TIMELINE_PARTS; part++)
        reply_append(profile,
                     reply_real(stats->timeline[metric->series.id][part], metric->decimals));
    return profile;
}

static double sum_amounts(const struct job_stats *stats, int stat)
{
    double amount = 0;

    FOR_EACH_NODE (node, stats)
        amount += fmax(node->level[stat] * node->seconds[stat], 0);
    return amount;
}

static double sum_cores(const struct job_stats *stats)
{
    double cores = 0;

    FOR_EACH_NODE (node, stats)
        cores += isnan(node->level[STAT_CPU_PCT]) ? 0 : node->cores;
    return cores > 0 ? cores : NAN;
}

static void put_peak(const struct job_stats *stats, const struct job_metric *metric,
                     json_object *object)
{
    if (metric->stat == STAT_CORES_BUSY) {
        reply_put(object, "peak", reply_real(sum_cores(stats), 2));
        reply_put(object, "peak_pct", reply_real(job_stats_cpu_pct(stats), 1));
    } else if (metric->peak != 0) {
        reply_put(object, "peak",
                  reply_real(job_stats_total_beside(stats, metric->peak, metric->stat),
                             metric->decimals));
        reply_put(object, "peak_pct",
                  reply_real(job_stats_percent(stats, metric->stat, metric->peak), 1));
    }
}

/* What the energy covers on all of the job's nodes. Lines that do not say are from RAPL. */
static const char *energy_scope(const struct job_stats *stats)
{
    static const char *const names[] = {[ENERGY_OF_PACKAGES] = "packages",
                                        [ENERGY_OF_MODULES] = "modules",
                                        [ENERGY_OF_NODE] = "nodes"};
    int64_t scope = ENERGY_OF_NODE;

    FOR_EACH_NODE (node, stats) {
        if (!isnan(node->level[JOB_ENERGY_J]))
            scope = number_min(scope, node->exact[JOB_ENERGY_SCOPE]);
    }
    return names[number_max(scope, ENERGY_OF_PACKAGES)];
}

static json_object *describe(const struct job_stats *stats, const struct job_metric *metric,
                             bool with_profile)
{
    const struct figure figure = job_stats_figure(stats, metric->stat);
    const bool is_by_node = stats->origin == KNOWN_FROM_NODES;

    if (figure.nodes == 0)
        return NULL;

    json_object *object = reply_object();
    reply_put(object, "value",
              reply_real(metric->stat == STAT_CPU_PCT         ? job_stats_cpu_pct(stats)
                         : metric->across_nodes == ROLLUP_SUM ? figure.total
                                                              : figure.per_node,
                         metric->decimals));
    reply_put(object, "per_node",
              is_by_node ? reply_real(figure.per_node, metric->decimals) : NULL);
    put_peak(stats, metric, object);
    if (metric->amount_key != NULL)
        reply_put(object, metric->amount_key, reply_real(sum_amounts(stats, metric->stat), 0));
    if (metric->stat == JOB_ENERGY_J)
        reply_put(object, "scope", reply_text(energy_scope(stats)));
    reply_put(object, "how", describe_how(stats, figure.how));
    reply_put(object, "coverage_pct", reply_real(floor(10 * figure.coverage_pct + 1e-6) / 10, 1));
    reply_put(object, "nodes", is_by_node ? reply_number((int64_t)figure.nodes) : NULL);
    reply_put(object, "least", is_by_node ? describe_node(figure.least, metric) : NULL);
    reply_put(object, "greatest", is_by_node ? describe_node(figure.greatest, metric) : NULL);
    reply_put(object, "profile",
              with_profile && is_by_node && metric->series.key != NULL
                  ? describe_profile(stats, metric)
                  : NULL);
    return object;
}

json_object *figures_describe_memory_need(const struct job_stats *stats,
                                          const struct thresholds *thresholds)
{
    const struct memory_need need = memory_need_of_job(stats, thresholds);

    if (isnan(need.low) || stats->origin != KNOWN_FROM_NODES)
        return NULL;

    json_object *object = reply_object();
    reply_put(object, "low_bytes", reply_real(need.low, 0));
    reply_put(object, "high_bytes", reply_real(need.measured_high, 0));
    reply_put(object, "is_bound", json_object_new_boolean(!isnan(need.high)));
    reply_put(object, "is_wide", json_object_new_boolean(memory_need_is_wide(need)));
    return object;
}

/* Of the node where it is greatest. */
static json_object *describe_worst(const struct job_stats *stats, int stat)
{
    const struct node_stats *node = job_stats_figure(stats, stat).greatest;

    return node != NULL ? reply_real(node->level[stat], 1) : NULL;
}

static json_object *describe_gpus(const struct job_stats *stats)
{
    static const char *const parts[] = {"cards", "instances", "processes"};
    int64_t part = ABSENT;

    FOR_EACH_NODE (node, stats) {
        if (node->exact[JOB_GPUS_HOW] != ABSENT)
            part = number_max(part, number_max(node->exact[JOB_GPU_PART], JOB_GPU_WHOLE));
    }
    if (part == ABSENT)
        return NULL;

    const struct job_totals totals = job_stats_totals(stats, NULL);
    json_object *object = reply_object();
    reply_put(object, "figures_of", reply_text(parts[part]));
    reply_put(object, "xids", reply_number(totals.sums[JOB_GPU_XIDS]));
    reply_put(object, "ecc_errors", reply_number(totals.sums[JOB_GPU_ECC_ERRORS]));
    reply_put(object, "capped_pct", describe_worst(stats, JOB_GPU_CAPPED_PCT));
    reply_put(object, "slowed_pct", describe_worst(stats, JOB_GPU_SLOWED_PCT));
    return object;
}

void figures_put(const struct job_stats *stats, bool with_profiles, json_object *entry)
{
    json_object *figures = reply_put(entry, "figures", reply_object());

    reply_put(entry, "gpu", describe_gpus(stats));
    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++)
        reply_put(figures, metric->key, describe(stats, metric, with_profiles));
}
