/* The sections of /metrics that are about the running jobs, the power and the file systems. */
#include <stdlib.h>

#include "lib/analysis/activity/filesystems.h"
#include "lib/analysis/suspects/suspects.h"
#include "lib/record/kinds/node.h"
#include "lib/store/read/newest.h"
#include "lib/store/read/ticks.h"
#include "query/serve/metrics.h"

/* clang-format off */
#define GAUGES(X) \
    X(jobs_running, "Jobs that are running.") \
    X(cores_measured, "Cores of running jobs whose use over the last 5 minutes is known.") \
    X(cores_idle, "Those of them that were not busy.") \
    X(gpus_measured, "GPUs of running jobs whose use over the last 5 minutes is known.") \
    X(gpus_idle, "Those of them that ran next to nothing.") \
    X(processor_power_watts, "Power of the processors and memory of the hosts that tell it.") \
    X(gpu_power_watts, "Power of the GPUs of the hosts that tell it.") \
    X(node_power_watts, "Power of the hosts that have a meter for the whole node.")
/* clang-format on */

#define GAUGE_CONSTANT(name, help) GAUGE_##name,
#define GAUGE_FAMILY(name, help) {#name, "gauge", help},
enum { GAUGES(GAUGE_CONSTANT) GAUGE_COUNT };
static const struct family gauges[] = {GAUGES(GAUGE_FAMILY)};

static const struct family rates[RATE_COUNT] = {
    {"filesystem_read_bytes_per_second", "gauge", "Read by all hosts, over the last 5 minutes."},
    {"filesystem_write_bytes_per_second", "gauge", "Written by all hosts, over the same."},
    {"filesystem_operations_per_second", "gauge", "Operations of all hosts, over the same."},
    {"filesystem_metadata_operations_per_second", "gauge", "Those of them that were on metadata."},
};

struct filesystem_rates {
    char *type, *name;
    double of[RATE_COUNT];
};

struct cluster_use {
    double of[GAUGE_COUNT];
    VECTOR(struct filesystem_rates) filesystems;
};

static struct analysis_scope scope_of(struct store *store, const struct request *request,
                                      const struct grid_cluster *cluster)
{
    return (struct analysis_scope){store, cluster->id, request->now,
                                   ticks_polled_until(store, cluster->id, request->now),
                                   .thresholds = request->thresholds};
}

static void add_known(double *sum, double part)
{
    if (!isnan(part))
        *sum = fmax(*sum, 0) + part;
}

static void add_job(double *of, const struct activity_job *job)
{
    const struct activity_figures *figures = &job->figures;

    of[GAUGE_jobs_running]++;
    add_known(&of[GAUGE_cores_measured], figures->cores);
    add_known(&of[GAUGE_cores_idle], figures->of[ACTIVITY_IDLE_CORES]);
    if (figures->how[ACTIVITY_IDLE_GPUS] == JOB_SHARED)
        return;
    add_known(&of[GAUGE_gpus_measured], figures->gpus);
    add_known(&of[GAUGE_gpus_idle], figures->of[ACTIVITY_IDLE_GPUS]);
}

/* One job that is made complete is the least, and this order has every job's cores and GPUs. */
static void read_jobs_use(const struct analysis_scope *scope, double *of)
{
    struct activity activity = activity_read(
        scope, &(struct activity_query){&(struct job_filter){.to = NEVER}, ACTIVITY_WINDOW_MS,
                                        ACTIVITY_IDLE_GPUS, .limit = 1});

    of[GAUGE_jobs_running] = of[GAUGE_cores_measured] = of[GAUGE_gpus_measured] = 0;
    for (size_t i = 0; i < activity.jobs.count; i++) {
        if (!activity.jobs.items[i].is_suspended)
            add_job(of, &activity.jobs.items[i]);
    }
    activity_free(&activity);
}

static void add_watts(double *sum, const struct record *sample, int field)
{
    if (record_get(sample, field) != ABSENT)
        add_known(sum, (double)record_get(sample, field) /
                           (double)number_scale(kind_node.fields[field].decimals));
}

static bool add_power(void *context, int64_t host, const struct record *sample)
{
    double *of = context;

    (void)host;
    add_watts(&of[GAUGE_processor_power_watts], sample, NODE_POWER_W);
    add_watts(&of[GAUGE_gpu_power_watts], sample, NODE_GPU_POWER_W);
    if (record_get(sample, NODE_METER_SCOPE) == ENERGY_OF_NODE)
        add_watts(&of[GAUGE_node_power_watts], sample, NODE_METER_POWER_W);
    return true;
}

static void read_power(const struct analysis_scope *scope, double *of)
{
    grid_hosts hosts = {0}, online = {0};

    grid_read_hosts(scope->store, scope->cluster, &hosts);
    grid_read_states(scope->store, &hosts, scope->now);
    for (size_t i = 0; i < hosts.count; i++) {
        if (hosts.items[i].state < GRID_HOST_OFFLINE)
            VECTOR_PUSH(&online, hosts.items[i]);
    }
    newest_visit(scope->store, &kind_node, &online, scope->now, add_power, of);
    free(online.items);
    grid_free_hosts(&hosts);
}

/* An NFS export can be a user's home, so a server's are added up under its name alone. */
static void add_filesystem(struct cluster_use *use, const struct filesystem_activity *filesystem)
{
    char *name = memory_copy_text(filesystem->name);
    size_t at = 0;

    name[strcspn(name, "/")] = '\0';
    if (*name != '\0' && name[strlen(name) - 1] == ':')
        name[strlen(name) - 1] = '\0';
    while (at < use->filesystems.count &&
           (strcmp(use->filesystems.items[at].name, name) != 0 ||
            strcmp(use->filesystems.items[at].type, filesystem->type) != 0))
        at++;
    if (at == use->filesystems.count)
        VECTOR_PUSH(&use->filesystems, (struct filesystem_rates){memory_copy_text(filesystem->type),
                                                                 name,
                                                                 {NAN, NAN, NAN, NAN}});
    else
        free(name);
    for (int rate = 0; rate < RATE_COUNT; rate++)
        add_known(&use->filesystems.items[at].of[rate], filesystem->rates[rate]);
}

static struct cluster_use read_use(const struct analysis_scope *scope)
{
    const struct job_filter no_job = {.to = 0};
    struct filesystems filesystems =
        filesystems_read(scope, &(struct activity_query){&no_job, .window_ms = ACTIVITY_WINDOW_MS});
    struct cluster_use use = {0};

    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        use.of[gauge] = NAN;
    if (scope->polled_until == scope->now)
        read_jobs_use(scope, use.of);
    read_power(scope, use.of);
    for (size_t i = 0; i < filesystems.all.count; i++)
        add_filesystem(&use, &filesystems.all.items[i]);
    filesystems_free(&filesystems);
    return use;
}

static void end_sample(FILE *out, double value)
{
    fprintf(out, "} %.15g\n", round(100 * value) / 100);
}

static void put_rates(FILE *out, const char *cluster, const struct cluster_use *use, int rate)
{
    for (size_t i = 0; i < use->filesystems.count; i++) {
        const struct filesystem_rates *filesystem = &use->filesystems.items[i];

        if (isnan(filesystem->of[rate]))
            continue;
        metrics_begin_sample(out, rates[rate].name, cluster);
        metrics_put_label(out, "type", filesystem->type);
        metrics_put_label(out, "filesystem", filesystem->name);
        end_sample(out, filesystem->of[rate]);
    }
}

void metrics_write_use(struct store *store, const struct request *request,
                       const grid_clusters *clusters, FILE *out)
{
    struct cluster_use *uses = memory_zeroed(clusters->count + 1, sizeof *uses);

    for (size_t i = 0; i < clusters->count; i++) {
        const struct analysis_scope scope = scope_of(store, request, &clusters->items[i]);

        uses[i] = read_use(&scope);
    }
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        metrics_put_family(out, &gauges[gauge]);
        for (size_t i = 0; i < clusters->count; i++) {
            if (isnan(uses[i].of[gauge]))
                continue;
            metrics_begin_sample(out, gauges[gauge].name, clusters->items[i].name);
            end_sample(out, uses[i].of[gauge]);
        }
    }
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        metrics_put_family(out, &rates[rate]);
        for (size_t i = 0; i < clusters->count; i++)
            put_rates(out, clusters->items[i].name, &uses[i], rate);
    }
    for (struct cluster_use *use = uses; use < uses + clusters->count; use++) {
        for (size_t i = 0; i < use->filesystems.count; i++) {
            free(use->filesystems.items[i].type);
            free(use->filesystems.items[i].name);
        }
        free(use->filesystems.items);
    }
    free(uses);
}

static void count_findings(void *context, const struct job_row *row)
{
    double *counts = context;

    for (int rule = 0; rule < RULE_COUNT; rule++)
        counts[rule] += (double)(job_row_findings(row) >> rule & 1);
}

void metrics_write_findings(struct store *store, const struct request *request,
                            const grid_clusters *clusters, FILE *out)
{
    static const struct family family = {"jobs_with_finding", "gauge",
                                         "Running jobs that have this finding, over their run."};
    struct job_filter running = {.from = request->now, .to = NEVER};

    job_filter_add(&running, FILTER_STATES, "RUNNING");
    metrics_put_family(out, &family);
    for (size_t i = 0; i < clusters->count; i++) {
        const struct analysis_scope scope = scope_of(store, request, &clusters->items[i]);
        double counts[RULE_COUNT] = {0};

        if (scope.polled_until != scope.now)
            continue;
        job_list_scan(&scope, &running, (struct job_row_columns){.numbers = ROW_BIT(ROW_FINDINGS)},
                      count_findings, counts);
        for (int rule = 0; rule < RULE_COUNT; rule++) {
            metrics_begin_sample(out, family.name, clusters->items[i].name);
            metrics_put_label(out, "finding", diagnosis_rules[rule]->name);
            end_sample(out, counts[rule]);
        }
    }
    job_filter_free(&running);
}

void metrics_write_suspects(struct store *store, const struct request *request,
                            const grid_clusters *clusters, FILE *out)
{
    static const struct family family = {
        "hosts_suspect", "gauge", "Hosts that did worse than their peers in the last 7 days."};

    metrics_put_family(out, &family);
    for (size_t i = 0; i < clusters->count; i++) {
        const struct analysis_scope scope = scope_of(store, request, &clusters->items[i]);
        suspect_list suspects =
            suspects_read(&scope, number_max(scope.now - SUSPECTS_PERIOD_MS, 0), scope.now);

        metrics_begin_sample(out, family.name, clusters->items[i].name);
        end_sample(out, (double)suspects.count);
        suspects_free(&suspects);
    }
}
