/* Answers the query `stats`: a cluster's current counters and hosts. */
#include <math.h>

#include "lib/store/read/newest.h"
#include "lib/store/read/ticks.h"
#include "query/api/job/job_id.h"
#include "query/api/reads.h"
#include "query/api/resources.h"
#include "query/api/throughput.h"

static const struct flag parameters[] = {
    {.name = "wait", .value = "BATCH", .help = "return when this batch has no work left"},
    {.name = "brief", .help = "only count the hosts, without their names and samples"},
    {0},
};

const struct api_read api_stats = {"stats", read_stats, .parameters = parameters};

struct summaries {
    json_object *array;
    int64_t now;
};

static void add_resources(struct store *store, int64_t cluster, int64_t at,
                          const struct grid_counts *counts, json_object *reply)
{
    json_object *columns = reply_object();

    resources_put_columns(store, &(grid_clusters){&(struct grid_cluster){cluster, NULL}, 1, 1}, &at,
                          counts, 1, columns);
    for (int key = 0; key < RESOURCE_KEY_COUNT; key++)
        reply_put(reply, resource_keys[key],
                  json_object_get(reply_at(reply_get(columns, resource_keys[key]), 0)));
    json_object_put(columns);
}

static void add_throughput(struct store *store, int64_t cluster, int64_t now, bool is_stale,
                           int64_t waiting, json_object *reply)
{
    const double per_hour = is_stale ? NAN : throughput_last_hour(store, cluster, now);

    reply_put(reply, "throughput_per_hour", reply_real(per_hour, 2));
    reply_put(reply, "drain_seconds",
              reply_real(per_hour > 0 ? 60 * ceil(60 * (double)waiting / per_hour) : NAN, 0));
}

static void add_counters(struct store *store, int64_t cluster, int64_t now, json_object *reply)
{
    const struct tick_newest newest = ticks_find_newest(store, cluster, now);
    /* An import does not tell what its running jobs held after the dump. */
    const bool knows_resources = newest.at != ABSENT && (newest.was_live || !newest.is_stale);
    struct grid_counts counts = {0};
    struct grid_counts recent = {0};

    grid_add_changes(store, cluster, 0, now + 1, &counts);
    grid_add_changes(store, cluster, number_max(now + 1 - GRID_OUTCOME_WINDOW_MS, 0), now + 1,
                     &recent);
    for (int counter = GRID_OUTCOMES_SUCCESS; counter <= GRID_OUTCOMES_WITHDRAWN; counter++)
        counts.of[counter] = recent.of[counter];
    if (newest.at != ABSENT && !newest.was_live)
        grid_forget_hosts(&counts);

    reply_put(reply, "sampled_at", reply_time(newest.at));
    reply_put(reply, "stale", json_object_new_boolean(newest.is_stale));
    for (int counter = 0; counter < GRID_COUNTER_COUNT; counter++)
        reply_put(reply, grid_counter_names[counter], reply_number(counts.of[counter]));
    add_resources(store, cluster, knows_resources ? now : ABSENT, &counts, reply);
    add_throughput(store, cluster, now, newest.is_stale, counts.of[GRID_RESULTS_UNSENT], reply);
}

static bool add_summary(void *context, int64_t host, const struct record *sample)
{
    const struct summaries *summaries = context;
    const int64_t age = (summaries->now - sample->at) / SECOND_MS;
    json_object *summary = reply_append(summaries->array, reply_object());
    const char *machine = record_get_text(sample, TASKS_MACHINE);

    (void)host;
    reply_put(summary, "host_id", reply_text(sample->host));
    reply_put(summary, "machine", reply_text(machine != NULL ? machine : ""));
    reply_put(summary, "sampled_at", reply_time(sample->at));
    for (int field = TASKS_COMPLETED; field <= TASKS_OUTPUT_BYTES_UPLOADED; field++)
        reply_put(summary, kind_tasks.fields[field].name, reply_number(record_get(sample, field)));
    reply_put(summary, "seconds_since_hb",
              reply_number(number_min(record_get(sample, TASKS_SECONDS_SINCE_HB), INT64_MAX - age) +
                           age));
    return true;
}

static void count_hosts(const grid_hosts *hosts, json_object *reply)
{
    json_object *states = reply_put(reply, "host_counts", reply_object());
    int64_t counts[GRID_HOST_UNKNOWN + 1] = {0};

    for (size_t i = 0; i < hosts->count; i++)
        counts[hosts->items[i].state]++;
    for (int state = 0; state < GRID_HOST_RETIRED; state++)
        reply_put(states, grid_host_state_names[state], reply_number(counts[state]));
}

/* It reorders the hosts. */
static void list_hosts(struct store *store, grid_hosts hosts, int64_t now, json_object *reply)
{
    json_object *states = reply_put(reply, "host_states", reply_object());
    struct summaries summaries = {reply_put(reply, "node_summaries", reply_array()), now};
    size_t kept = 0;

    for (int state = 0; state < GRID_HOST_RETIRED; state++)
        reply_put(states, grid_host_state_names[state], reply_array());
    for (size_t i = 0; i < hosts.count; i++) {
        const struct grid_host host = hosts.items[i];
        const enum grid_host_state state = host.state;

        if (state < GRID_HOST_RETIRED)
            reply_append(reply_get(states, grid_host_state_names[state]), reply_text(host.name));
        if (state != GRID_HOST_RETIRED) {
            hosts.items[i] = hosts.items[kept];
            hosts.items[kept++] = host;
        }
    }
    newest_visit(store, &kind_tasks, &(grid_hosts){hosts.items, kept, kept}, now, add_summary,
                 &summaries);
}

json_object *read_stats(struct store *store, const struct request *request, struct error *error)
{
    const char *batch = request_text(request, "wait");
    grid_hosts hosts = {0};
    int64_t cluster;
    json_object *reply = request_cluster(store, request, &cluster, error);

    if (reply == NULL)
        return NULL;
    if (batch != NULL)
        reply_put(
            reply, "batch_state",
            reply_text(
                submission_state_names[job_id_batch_state(store, cluster, batch, request->now)]));
    add_counters(store, cluster, request->now, reply);
    grid_read_hosts(store, cluster, &hosts);
    grid_read_states(store, &hosts, request->now);
    count_hosts(&hosts, reply);
    if (request_text(request, "brief") == NULL)
        list_hosts(store, hosts, request->now, reply);
    grid_free_hosts(&hosts);
    return reply;
}
