#include "query/api/figures.h"

#define NO_TRACE (-1)
#define NO_PEAK (-1)

static const struct shown {
    const char *key;
    int fact;
    int trace;
    int peak;
    int decimals;
    bool adds_up;           /* over nodes */
    const char *amount_key; /* of the rate times the time measured */
} shown[] = {
    {"cpu_pct", FACT_CPU_PCT, NO_TRACE, NO_PEAK, 1, false, NULL},
    {"cores_busy", FACT_CORES_BUSY, TRACE_CPU, NO_PEAK, 2, true, NULL},
    {"peak_used_bytes", JOB_PEAK_USED_BYTES, NO_TRACE, JOB_MEM_LIMIT_BYTES, 0, true, NULL},
    {"mem_used_bytes", JOB_MEM_USED_BYTES, TRACE_MEMORY, JOB_MEM_LIMIT_BYTES, 0, true, NULL},
    {"gpu_busy_pct", JOB_GPU_BUSY_PCT, TRACE_GPU, NO_PEAK, 1, false, NULL},
    {"gpu_mem_bytes", JOB_GPU_MEM_BYTES, NO_TRACE, NO_PEAK, 0, true, NULL},
    {"gflops", JOB_GFLOPS, TRACE_GFLOPS, JOB_PEAK_GFLOPS, 3, true, NULL},
    {"mem_gb_per_s", JOB_MEM_GB_PER_S, TRACE_BANDWIDTH, JOB_PEAK_GB_PER_S, 3, true, NULL},
    {"vector_pct", JOB_VECTOR_PCT, NO_TRACE, NO_PEAK, 1, false, NULL},
    {"ipc", JOB_IPC, TRACE_IPC, NO_PEAK, 2, false, NULL},
    {"clock_ghz", JOB_CLOCK_GHZ, NO_TRACE, NO_PEAK, 2, false, NULL},
    {"io_bytes_per_s", FACT_IO_BYTES_PER_S, TRACE_IO, NO_PEAK, 0, true, "bytes"},
    {"fabric_bytes_per_s", JOB_FABRIC_BYTES, TRACE_FABRIC, NO_PEAK, 0, true, "bytes"},
    {"eth_bytes_per_s", JOB_ETH_BYTES, NO_TRACE, NO_PEAK, 0, true, "bytes"},
    {"power_w", JOB_ENERGY_J, TRACE_POWER, NO_PEAK, 1, true, "joules"},
    {"gpu_power_w", JOB_GPU_ENERGY_J, NO_TRACE, NO_PEAK, 1, true, "joules"},
};

static json_object *describe_how(const struct job_stats *facts, int how)
{
    static const char *const names[] = {
        [JOB_MEASURED] = "measured", [JOB_ESTIMATED] = "estimated", [JOB_SHARED] = "shared"};

    return reply_text(facts->origin == KNOWN_FROM_ACCOUNTING ? "accounting" : names[how]);
}

static json_object *describe_end(const struct node_facts *node, const struct shown *kind)
{
    json_object *end = reply_object();

    reply_put(end, "host_id", reply_text(node->name));
    reply_put(end, "value", reply_real(node->level[kind->fact], kind->decimals));
    return end;
}

static json_object *describe_profile(const struct job_stats *facts, const struct shown *kind)
{
    json_object *profile = reply_array();

    for (int part = 0; part < COURSE_PARTS; part++)
        reply_append(profile, reply_real(facts->course[kind->trace][part], kind->decimals));
    return profile;
}

static double sum_amounts(const struct job_stats *facts, int fact)
{
    double amount = 0;

    FOR_EACH_NODE (node, facts)
        amount += fmax(node->level[fact] * node->seconds[fact], 0);
    return amount;
}

static double sum_cores(const struct job_stats *facts)
{
    double cores = 0;

    FOR_EACH_NODE (node, facts)
        cores += isnan(node->level[FACT_CPU_PCT]) ? 0 : node->cores;
    return cores > 0 ? cores : NAN;
}

static void put_peak(const struct job_stats *facts, const struct shown *kind, json_object *object)
{
    if (kind->fact == FACT_CORES_BUSY) {
        reply_put(object, "peak", reply_real(sum_cores(facts), 2));
        reply_put(object, "peak_pct", reply_real(job_stats_cpu_pct(facts), 1));
    } else if (kind->peak != NO_PEAK) {
        reply_put(
            object, "peak",
            reply_real(job_stats_total_beside(facts, kind->peak, kind->fact), kind->decimals));
        reply_put(object, "peak_pct",
                  reply_real(job_stats_percent(facts, kind->fact, kind->peak), 1));
    }
}

static json_object *describe(const struct job_stats *facts, const struct shown *kind,
                             bool with_profile)
{
    const struct figure figure = job_stats_figure(facts, kind->fact);
    const bool is_by_node = facts->origin == KNOWN_FROM_NODES;

    if (figure.nodes == 0)
        return NULL;

    json_object *object = reply_object();
    reply_put(object, "value",
              reply_real(kind->fact == FACT_CPU_PCT ? job_stats_cpu_pct(facts)
                         : kind->adds_up            ? figure.total
                                                    : figure.per_node,
                         kind->decimals));
    reply_put(object, "per_node", is_by_node ? reply_real(figure.per_node, kind->decimals) : NULL);
    put_peak(facts, kind, object);
    if (kind->amount_key != NULL)
        reply_put(object, kind->amount_key, reply_real(sum_amounts(facts, kind->fact), 0));
    reply_put(object, "how", describe_how(facts, figure.how));
    reply_put(object, "coverage_pct", reply_real(floor(10 * figure.coverage_pct + 1e-6) / 10, 1));
    reply_put(object, "nodes", is_by_node ? reply_number((int64_t)figure.nodes) : NULL);
    reply_put(object, "least", is_by_node ? describe_end(figure.least, kind) : NULL);
    reply_put(object, "greatest", is_by_node ? describe_end(figure.greatest, kind) : NULL);
    reply_put(object, "profile",
              with_profile && is_by_node && kind->trace != NO_TRACE ? describe_profile(facts, kind)
                                                                    : NULL);
    return object;
}

void figures_put(const struct job_stats *facts, bool with_profiles, json_object *entry)
{
    json_object *figures = reply_put(entry, "figures", reply_object());

    for (const struct shown *kind = shown; kind < shown + COUNT_OF(shown); kind++)
        reply_put(figures, kind->key, describe(facts, kind, with_profiles));
}

/* Of the nodes that measured both, so that totals meet totals. */
static json_object *describe_roofline(const struct job_stats *facts)
{
    const struct figure flops = job_stats_figure(facts, JOB_GFLOPS);
    const struct figure traffic = job_stats_figure(facts, JOB_MEM_GB_PER_S);
    double sums[4] = {0};
    int64_t nodes = 0;

    FOR_EACH_NODE (node, facts) {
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
    reply_put(point, "how", describe_how(facts, (int)number_max(flops.how, traffic.how)));
    reply_put(point, "coverage_pct", reply_real(fmin(flops.coverage_pct, traffic.coverage_pct), 1));
    return point;
}

void figures_put_brief(const struct dossier *dossier, const struct thresholds *thresholds,
                       json_object *entry)
{
    static const char *const origins[] = {[KNOWN_FROM_NODES] = "nodes",
                                          [KNOWN_FROM_ACCOUNTING] = "accounting",
                                          [KNOWN_FROM_WRAPPER] = "wrapper"};
    const struct job_stats *facts = &dossier->facts;
    const struct diagnosis *diagnosis = &dossier->diagnosis;
    const double judged = diagnosis->is_judged ? 1 : NAN;
    const double mem_pct = job_stats_percent(facts, JOB_PEAK_USED_BYTES, JOB_MEM_LIMIT_BYTES);

    reply_put(entry, "known_from", reply_text(origins[facts->origin]));
    reply_put(entry, "coverage_pct",
              dossier->has_started ? reply_real(measured_coverage_pct(facts), 1) : NULL);
    reply_put(entry, "efficiency_pct", reply_real(job_stats_efficiency_pct(facts, thresholds), 1));
    reply_put(entry, "cpu_pct", reply_real(job_stats_cpu_pct(facts), 1));
    reply_put(entry, "mem_pct",
              reply_real(isnan(mem_pct)
                             ? 100 * job_stats_figure(facts, JOB_PEAK_USED_BYTES).per_node *
                                   facts->node_count / facts->mem_bytes
                             : mem_pct,
                         1));
    reply_put(entry, "gpu_pct", reply_real(job_stats_figure(facts, JOB_GPU_BUSY_PCT).per_node, 1));
    reply_put(
        entry, "time_pct",
        dossier->has_started
            ? reply_real(100 * reply_get_real(entry, "elapsed_seconds") / facts->time_limit, 1)
            : NULL);
    reply_put(entry, "wasted_core_hours", reply_real(judged * diagnosis->wasted_core_hours, 4));
    reply_put(entry, "wasted_gpu_hours", reply_real(judged * diagnosis->wasted_gpu_hours, 4));
    reply_put(entry, "main_cause",
              diagnosis->main_cause >= 0 ? reply_text(diagnosis_rules[diagnosis->main_cause]->name)
                                         : NULL);
    reply_put(entry, "roofline", describe_roofline(facts));

    json_object *names = reply_put(entry, "finding_names", reply_array());
    for (int i = 0; i < RULE_COUNT; i++) {
        if (diagnosis->verdicts[i].status == VERDICT_FOUND)
            reply_append(names, reply_text(diagnosis_rules[i]->name));
    }
}
