#include "query/api/measured.h"

#include "lib/record/rollup.h"
#include "query/api/job_steps.h"

/* Each is summed over hosts. */
static const struct {
    const char *key;
    int field;
    int decimals;
} totals[] = {
    {"cpu_user_seconds", JOB_TOTAL_USER_US, 6},
    {"cpu_system_seconds", JOB_TOTAL_SYSTEM_US, 6},
    {"read_bytes", JOB_TOTAL_READ_BYTES, 0},
    {"write_bytes", JOB_TOTAL_WRITE_BYTES, 0},
    {"oom_kills", JOB_TOTAL_OOM_KILLS, 0},
    {"peak_used_bytes", JOB_PEAK_USED_BYTES, 0},
    {"peak_charged_bytes", JOB_PEAK_CHARGED_BYTES, 0},
    {"mem_limit_bytes", JOB_MEM_LIMIT_BYTES, 0},
};

static const struct {
    const char *key;
    int fact;
} host_means[] = {
    {"cpu_pct", FACT_CPU_PCT},
    {"gflops", JOB_GFLOPS},
    {"ipc", JOB_IPC},
    {"clock_ghz", JOB_CLOCK_GHZ},
    {"mem_gb_per_s", JOB_MEM_GB_PER_S},
    {"gpu_busy_pct", JOB_GPU_BUSY_PCT},
};

static double coverage_of(double covered_ms, double whole_seconds)
{
    return whole_seconds > 0 ? floor(covered_ms / whole_seconds + 1e-6) / 10 : 100;
}

double measured_coverage_pct(const struct job_stats *facts)
{
    double covered_ms = 0;

    if (facts->origin != KNOWN_FROM_NODES)
        return facts->origin == KNOWN_FROM_WRAPPER ? 100 : 0;
    FOR_EACH_NODE (node, facts)
        covered_ms += (double)node->covered_ms;
    return coverage_of(covered_ms, facts->seconds * facts->node_count);
}

static void describe(const struct node_facts *first, size_t count, double coverage_pct,
                     json_object *object)
{
    int64_t sums[COUNT_OF(totals)];
    const char *command = NULL;
    bool is_tail_missing = false;

    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        struct rolling sum = {0};

        for (const struct node_facts *node = first; node < first + count; node++)
            rolling_add(&sum, ROLLUP_SUM, node->exact[totals[i].field], 1);
        sums[i] = rolling_result(&sum, ROLLUP_SUM);
    }
    for (const struct node_facts *node = first; node < first + count; node++) {
        command = command != NULL ? command : node->command;
        is_tail_missing |= node->is_tail_missing;
    }
    reply_put(object, "command", reply_text(command));
    reply_put(object, "cpu_seconds",
              reply_decimal(sums[0] != ABSENT && sums[1] != ABSENT
                                ? number_divide((wide_int)sums[0] + sums[1], 1)
                                : ABSENT,
                            6));
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        reply_put(object, totals[i].key, reply_decimal(sums[i], totals[i].decimals));
    reply_put(object, "coverage_pct", reply_real(coverage_pct, 1));
    reply_put(object, "tail_missing", json_object_new_boolean(is_tail_missing));
}

static void describe_host(const struct job_stats *facts, const struct node_facts *node,
                          json_object *object)
{
    reply_put(object, "host_id", reply_text(node->name));
    describe(node, 1, coverage_of((double)node->covered_ms, facts->seconds), object);
    reply_put(object, "cores", reply_real(node->cores, 2));
    for (size_t i = 0; i < COUNT_OF(host_means); i++)
        reply_put(object, host_means[i].key, reply_real(node->level[host_means[i].fact], 3));
}

void measured_describe(struct store *store, const struct dossier *dossier, json_object *entry)
{
    const struct job_stats *facts = &dossier->facts;
    const bool is_measured =
        facts->origin == KNOWN_FROM_NODES || facts->origin == KNOWN_FROM_WRAPPER;
    json_object *measured = reply_put(entry, "measured", is_measured ? reply_object() : NULL);
    json_object *hosts = reply_put(entry, "hosts", reply_array());

    if (is_measured) {
        describe(facts->nodes.items, facts->nodes.count, measured_coverage_pct(facts), measured);
        reply_put(measured, "past_now", json_object_new_boolean(dossier->is_past_now));
    }
    FOR_EACH_NODE (node, facts) {
        if (node->name != NULL)
            describe_host(facts, node, reply_append(hosts, reply_object()));
    }
    job_steps_describe(store, &dossier->match.own, entry);
}
