/* The grid's counters and the pipeline's health, and the order of the whole page. */
#include "query/serve/metrics.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/health/health.h"
#include "lib/store/read/ticks.h"
#include "query/api/reads.h"
#include "query/api/resources.h"

/* clang-format off */
static const struct {
    struct family family; /* without a name: the one above */
    const char *label;
} counters[GRID_COUNTER_COUNT] = {
    [GRID_TOTAL_HOSTS] = {{"hosts", "gauge", "Hosts that are listed or were lately heard."}, ""},
    [GRID_ONLINE_HOSTS] = {{"hosts_online", "gauge", "Hosts that are heard."}, ""},
    [GRID_IDLE_HOSTS] = {{"hosts_idle", "gauge", "Hosts that are online and hold nothing."}, ""},
    [GRID_RESULTS_INACTIVE] = {{"results", "gauge", "Unfinished results."}, ",state=\"inactive\""},
    [GRID_RESULTS_UNSENT] = {{0}, ",state=\"unsent\""},
    [GRID_RESULTS_IN_PROGRESS] = {{0}, ",state=\"in_progress\""},
    [GRID_RESULTS_DONE] = {{"results_done_total", "counter", "Results that are done."}, ""},
    [GRID_TOTAL_WORKUNITS] = {{"workunits_total", "counter", "Workunits that were submitted."}, ""},
    [GRID_TOTAL_BATCHES] = {{"batches_total", "counter", "Batches that were submitted."}, ""},
    [GRID_ACTIVE_BATCHES] = {{"batches_active", "gauge", "Batches with work left."}, ""},
    [GRID_OUTCOMES_SUCCESS] = {{"outcomes_total", "counter", "Results by how they ended."},
                               ",outcome=\"success\""},
    [GRID_OUTCOMES_CLIENT_ERROR] = {{0}, ",outcome=\"client_error\""},
    [GRID_OUTCOMES_NO_REPLY] = {{0}, ",outcome=\"no_reply\""},
    [GRID_OUTCOMES_WITHDRAWN] = {{0}, ",outcome=\"withdrawn\""},
};

/* In the order of resource_keys. */
static const struct family resources[RESOURCE_KEY_COUNT] = {
    {"cores", "gauge", "Cores of the nodes that Slurm lists."},
    {"cores_allocated", "gauge", "Cores that jobs hold."},
    {"cores_used", "gauge", "Busy cores of the hosts that are heard."},
    {"cores_down", "gauge", "Cores that are down."},
    {"gpus", "gauge", "GPUs of the nodes that Slurm lists."},
    {"gpus_allocated", "gauge", "GPUs that jobs hold."},
    {"gpus_used", "gauge", "The busy shares of the GPUs that are heard, added up."},
    {"gpus_down", "gauge", "GPUs that are down."},
};

/* Over each cluster's hosts: the sum of a count, and the greatest of a duration. */
enum { MISSING, DROPPED, LAG, SKEW, SYMPTOM_COUNT };

static const struct family symptoms[SYMPTOM_COUNT] = {
    [MISSING] = {"lines_missing", "gauge", "Lines of the last day that have not arrived."},
    [DROPPED] = {"lines_dropped", "gauge", "Lines of the last day that collectors dropped."},
    [LAG] = {"lag_seconds", "gauge", "The most that a host's newest line was late."},
    [SKEW] = {"skew_seconds", "gauge", "The most that a host's clock is off."},
};
/* clang-format on */

static void put_count(FILE *out, const char *name, const char *cluster, const char *label,
                      int64_t value)
{
    if (value == ABSENT)
        return;
    metrics_begin_sample(out, name, cluster);
    fprintf(out, "%s} %" PRId64 "\n", label, value);
}

static void put_single(FILE *out, const char *name, const char *help, int64_t value)
{
    metrics_put_family(out, &(struct family){name, "gauge", help});
    if (value != ABSENT)
        fprintf(out, "gridlog_%s %" PRId64 "\n", name, value);
}

/* As `gridlog stats` gives them. */
static void put_resources(FILE *out, const grid_clusters *clusters, json_object *columns)
{
    for (int key = 0; key < RESOURCE_KEY_COUNT; key++) {
        metrics_put_family(out, &resources[key]);
        for (size_t i = 0; i < clusters->count; i++) {
            json_object *value = reply_at(reply_get(reply_at(columns, i), resource_keys[key]), 0);

            if (value == NULL)
                continue;
            metrics_begin_sample(out, resources[key].name, clusters->items[i].name);
            fprintf(out, "} %s\n", json_object_get_string(value));
        }
    }
}

static void put_grid(FILE *out, struct store *store, const grid_clusters *clusters, int64_t now)
{
    static const struct family sampled = {"sample_timestamp_seconds", "gauge",
                                          "When the cluster was last heard."};
    struct grid_counts *counts = memory_zeroed(clusters->count + 1, sizeof *counts);
    json_object *columns = reply_array();
    const char *name = NULL;

    metrics_put_family(out, &sampled);
    for (size_t i = 0; i < clusters->count; i++) {
        const struct tick_newest newest = ticks_find_newest(store, clusters->items[i].id, now);

        grid_add_changes(store, clusters->items[i].id, 0, now + 1, &counts[i]);
        if (newest.at != ABSENT && !newest.was_live)
            grid_forget_hosts(&counts[i]);
        resources_put_columns(store, &(grid_clusters){&clusters->items[i], 1, 1},
                              &(int64_t){newest.at != ABSENT ? now : ABSENT}, &counts[i], 1,
                              reply_append(columns, reply_object()));
        put_count(out, sampled.name, clusters->items[i].name, "",
                  newest.at != ABSENT ? newest.at / SECOND_MS : ABSENT);
    }
    for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++) {
        if (counters[counter].family.name != NULL) {
            name = counters[counter].family.name;
            metrics_put_family(out, &counters[counter].family);
        }
        for (size_t i = 0; i < clusters->count; i++)
            put_count(out, name, clusters->items[i].name, counters[counter].label,
                      counts[i].of[counter]);
    }
    put_resources(out, clusters, columns);
    json_object_put(columns);
    free(counts);
}

static int64_t aggregate(const struct health_report *health, const char *cluster, int symptom)
{
    int64_t result = ABSENT;

    for (size_t i = 0; i < health->hosts.count; i++) {
        const struct health_host *host = &health->hosts.items[i];
        const int64_t values[] = {host->missing, host->dropped, host->lag, host->skew};

        if (values[symptom] == ABSENT || strcmp(host->cluster, cluster) != 0)
            continue;
        result = number_max(result, 0);
        result = symptom < LAG ? result + number_min(values[symptom], INT64_MAX - result)
                               : number_max(result, llabs(values[symptom]) / SECOND_MS);
    }
    return result;
}

static void put_health(FILE *out, const struct health_report *health, const grid_clusters *clusters)
{
    int64_t lines = 0;

    for (int symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        metrics_put_family(out, &symptoms[symptom]);
        for (size_t i = 0; i < clusters->count; i++)
            put_count(out, symptoms[symptom].name, clusters->items[i].name, "",
                      aggregate(health, clusters->items[i].name, symptom));
    }
    for (size_t i = 0; i < health->rejected.count; i++)
        lines += health->rejected.items[i].lines - health->rejected.items[i].recovered;
    put_single(out, "lines_rejected", "Lines of the last day that were set aside.", lines);
    put_single(out, "loader_behind_bytes", "The part of the archive that is not loaded yet.",
               health->has_loader ? health->backlog_bytes : ABSENT);
    put_single(out, "pipeline_status", "The doctor's verdict: 0 ok, 1 warning, 2 critical.",
               health->status);
}

static void write_health(struct store *store, const struct request *request,
                         const grid_clusters *clusters, FILE *out)
{
    struct health_report health;
    struct error ignored;

    if (doctor_check(store, request, &health, &ignored))
        put_health(out, &health, clusters);
    health_free(&health);
}

static void write_grid(struct store *store, const struct request *request,
                       const grid_clusters *clusters, FILE *out)
{
    put_grid(out, store, clusters, request->now);
}

bool metrics_write_section(metrics_section *write, struct request request, FILE *out,
                           struct error *error)
{
    struct store *store = store_open(request.db, STORE_READ, error);
    grid_clusters clusters = {0};

    if (request_text(&request, "now") == NULL)
        request.now = clock_wall_ms();
    if (store != NULL) {
        grid_read_clusters(store, &clusters);
        write(store, &request, &clusters, out);
    }

    const bool is_read = store != NULL && store_check(store, error);
    error->code = ERROR_STORE_FAILED;
    grid_free_clusters(&clusters);
    store_close(store);
    return is_read;
}

bool metrics_write(const struct request *request, FILE *out, struct error *error)
{
    static const struct cached_section cached[] = {
        {"health", write_health, 0},
        {"use", metrics_write_use, MINUTE_MS},
        {"findings", metrics_write_findings, 5 * MINUTE_MS},
        {"suspects", metrics_write_suspects, HOUR_MS},
    };
    bool is_read = metrics_write_section(write_grid, *request, out, error);

    if (is_read && request_text(request, "now") == NULL) {
        metrics_cache_write(cached, COUNT_OF(cached), request, out);
        return true;
    }
    for (size_t i = 0; is_read && i < COUNT_OF(cached); i++)
        is_read = metrics_write_section(cached[i].write, *request, out, error);
    return is_read;
}
