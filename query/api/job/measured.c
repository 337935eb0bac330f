/* The JSON of an attempt's measured totals: in all, by node and by step. */
#include "lib/analysis/job_steps.h"
#include "query/api/job/job_json.h"

/* A larger job has only its step_totals. */
#define MOST_STEP_PARTS 20000

static const struct {
    const char *key;
    int field;
    int decimals;
} total_keys[] = {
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
    int stat;
} host_means[] = {
    {"cpu_pct", STAT_CPU_PCT},
    {"gflops", JOB_GFLOPS},
    {"ipc", JOB_IPC},
    {"clock_ghz", JOB_CLOCK_GHZ},
    {"mem_gb_per_s", JOB_MEM_GB_PER_S},
    {"gpu_busy_pct", JOB_GPU_BUSY_PCT},
};

static void put_totals(struct job_totals totals, json_object *object)
{
    reply_put(object, "command", reply_text(totals.command));
    reply_put(object, "cpu_seconds", reply_decimal(totals.cpu_us, 6));
    for (size_t i = 0; i < COUNT_OF(total_keys); i++)
        reply_put(object, total_keys[i].key,
                  reply_decimal(totals.sums[total_keys[i].field], total_keys[i].decimals));
    reply_put(object, "coverage_pct", reply_real(totals.coverage_pct, 1));
    reply_put(object, "tail_missing", json_object_new_boolean(totals.is_tail_missing));
}

static void describe_host(const struct job_stats *stats, const struct node_stats *node,
                          json_object *object)
{
    reply_put(object, "host_id", reply_text(node->name));
    put_totals(job_stats_totals(stats, node), object);
    reply_put(object, "cores", reply_real(node->cores, 2));
    for (size_t i = 0; i < COUNT_OF(host_means); i++)
        reply_put(object, host_means[i].key, reply_real(node->level[host_means[i].stat], 3));
}

static json_object *describe_step_part(const struct step_part *part)
{
    const struct record *step = part->step;
    json_object *entry = reply_object();

    reply_put(entry, "host_id", reply_text(part->host));
    reply_put(entry, "step", reply_text(record_get_text(step, JOB_STEP_STEP)));
    reply_put(entry, "began", reply_time(record_get(step, JOB_STEP_BEGAN)));
    reply_put(entry, "ended", reply_time(step->at));
    for (int field = JOB_STEP_EXACT; field < JOB_STEP_FIELD_COUNT; field++)
        reply_put(entry, kind_step.fields[field].name,
                  reply_value(&kind_step.fields[field], step->values[field]));
    return entry;
}

static json_object *describe_step_total(const struct step_total *total, const char *job_name)
{
    /* As in Slurm, a step that was given no name has its program's. */
    const bool is_named = total->label != NULL && job_name != NULL &&
                          strncmp(total->label, job_name, JOB_STEP_LABEL_MAX) != 0;
    json_object *entry = reply_object();

    reply_put(entry, "step", reply_text(total->name));
    reply_put(entry, "command", reply_text(total->command));
    reply_put(entry, "name", reply_text(is_named ? total->label : total->command));
    reply_put(entry, "nodes", reply_number(total->nodes));
    reply_put(entry, "tasks", reply_number(total->tasks));
    reply_put(entry, "cpus", reply_number(total->cpus));
    reply_put(entry, "cpus_per_task", reply_number(total->cpus_per_task));
    reply_put(entry, "began", reply_time(total->began));
    reply_put(entry, "elapsed_seconds", reply_decimal(total->elapsed_ms, 3));
    reply_put(entry, "cpu_seconds", reply_decimal(total->cpu_us, 6));
    reply_put(entry, "peak_charged_bytes", reply_number(total->peak_charged_bytes));
    reply_put(entry, "failed", reply_number(total->failed));
    return entry;
}

static void put_steps(struct store *store, const struct job_analysis *analysis, json_object *entry)
{
    const char *job_name = analysis->result != NULL ? analysis->result->name : NULL;
    json_object *parts = reply_put(entry, "steps", reply_array());
    json_object *totals = reply_put(entry, "step_totals", reply_array());
    struct job_steps steps = job_steps_read(store, &analysis->match.own);

    for (size_t i = 0; i < steps.parts.count && steps.parts.count <= MOST_STEP_PARTS; i++)
        reply_append(parts, describe_step_part(&steps.parts.items[i]));
    for (size_t i = 0; i < steps.totals.count; i++)
        reply_append(totals, describe_step_total(&steps.totals.items[i], job_name));
    job_request_put(analysis, job_analysis_step_extent(analysis, &steps), entry);
    job_steps_free(&steps);
}

void measured_put(struct store *store, const struct job_analysis *analysis, json_object *entry)
{
    const struct job_stats *stats = &analysis->stats;
    const bool is_measured =
        stats->origin == KNOWN_FROM_NODES || stats->origin == KNOWN_FROM_WRAPPER;
    json_object *measured = reply_put(entry, "measured", is_measured ? reply_object() : NULL);
    json_object *hosts = reply_put(entry, "hosts", reply_array());

    reply_put(entry, "as_ended", json_object_new_boolean(analysis->is_as_ended));
    reply_put(entry, "suspended_seconds",
              analysis->has_started ? reply_real(job_stats_suspended_seconds(stats), 3) : NULL);
    if (is_measured) {
        put_totals(job_stats_totals(stats, NULL), measured);
        reply_put(measured, "past_now", json_object_new_boolean(analysis->is_past_now));
    }
    FOR_EACH_NODE (node, stats) {
        if (node->name != NULL)
            describe_host(stats, node, reply_append(hosts, reply_object()));
    }
    put_steps(store, analysis, entry);
}
