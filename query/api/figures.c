#include "query/api/figures.h"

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

void figures_put(const struct job_stats *stats, bool with_profiles, json_object *entry)
{
    json_object *figures = reply_put(entry, "figures", reply_object());

    for (const struct job_metric *metric = job_metrics; metric->key != NULL; metric++)
        reply_put(figures, metric->key, describe(stats, metric, with_profiles));
}

/* Only nodes that measured both arithmetic and traffic count, so that the ratio is right. */
static json_object *describe_roofline(const struct job_stats *stats)
{
    const struct figure flops = job_stats_figure(stats, JOB_GFLOPS);
    const struct figure traffic = job_stats_figure(stats, JOB_MEM_GB_PER_S);
    double sums[4] = {0};
    int64_t nodes = 0;

    FOR_EACH_NODE (node, stats) {
        if (isnan(node->level[JOB_GFLOPS] + node->level[JOB_MEM_GB_PER_S]))
            continue;
        nodes++;
        sums[0] += node->level[JOB_GFLOPS];
        sums[1] += node->level[JOB_MEM_GB_PER_S];
        sums[2] += node->level[JOB_PEAK_GFLOPS];
        sums[3] += node->level[JOB_PEAK_GB_PER_S];
    }
    if (nodes == 0)
        return NULL;

    json_object *point = reply_object();
    reply_put(point, "nodes", reply_number(nodes));
    reply_put(point, "gflops", reply_real(sums[0], 3));
    reply_put(point, "mem_gb_per_s", reply_real(sums[1], 3));
    reply_put(point, "intensity", reply_real(sums[0] / sums[1], 4));
    reply_put(point, "peak_gflops", reply_real(sums[2], 1));
    reply_put(point, "peak_gb_per_s", reply_real(sums[3], 1));
    reply_put(point, "how", describe_how(stats, (int)number_max(flops.how, traffic.how)));
    reply_put(point, "coverage_pct", reply_real(fmin(flops.coverage_pct, traffic.coverage_pct), 1));
    return point;
}

void figures_put_brief(const struct job_analysis *analysis, const struct thresholds *thresholds,
                       json_object *entry)
{
    static const char *const origins[] = {[KNOWN_FROM_NODES] = "nodes",
                                          [KNOWN_FROM_ACCOUNTING] = "accounting",
                                          [KNOWN_FROM_WRAPPER] = "wrapper"};
    const struct job_stats *stats = &analysis->stats;
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const double judged = diagnosis->is_judged ? 1 : NAN;
    const double mem_pct = job_stats_percent(stats, JOB_PEAK_USED_BYTES, JOB_MEM_LIMIT_BYTES);

    reply_put(entry, "known_from", reply_text(origins[stats->origin]));
    reply_put(entry, "coverage_pct",
              analysis->has_started ? reply_real(job_stats_coverage_pct(stats), 1) : NULL);
    reply_put(entry, "efficiency_pct", reply_real(job_stats_efficiency_pct(stats, thresholds), 1));
    reply_put(entry, "cpu_pct", reply_real(job_stats_cpu_pct(stats), 1));
    reply_put(entry, "mem_pct",
              reply_real(isnan(mem_pct)
                             ? 100 * job_stats_figure(stats, JOB_PEAK_USED_BYTES).per_node *
                                   stats->node_count / stats->mem_bytes
                             : mem_pct,
                         1));
    reply_put(entry, "gpu_pct", reply_real(job_stats_figure(stats, JOB_GPU_BUSY_PCT).per_node, 1));
    reply_put(
        entry, "time_pct",
        analysis->has_started
            ? reply_real(100 * (double)analysis->elapsed_ms / SECOND_MS / stats->time_limit, 1)
            : NULL);
    reply_put(entry, "wasted_core_hours", reply_real(judged * diagnosis->wasted_core_hours, 4));
    reply_put(entry, "wasted_gpu_hours", reply_real(judged * diagnosis->wasted_gpu_hours, 4));
    reply_put(entry, "main_cause",
              diagnosis->main_cause >= 0 ? reply_text(diagnosis_rules[diagnosis->main_cause]->name)
                                         : NULL);
    reply_put(entry, "roofline", describe_roofline(stats));

    json_object *names = reply_put(entry, "finding_names", reply_array());
    for (int i = 0; i < RULE_COUNT; i++) {
        if (diagnosis->verdicts[i].status == VERDICT_FOUND)
            reply_append(names, reply_text(diagnosis_rules[i]->name));
    }
}
