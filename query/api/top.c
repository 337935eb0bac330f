/* Answers the query `top`: what the running jobs, their users or the file systems are doing. */
#include <stdlib.h>

#include "lib/analysis/activity/filesystems.h"
#include "query/api/job/job_json.h"
#include "query/api/selection.h"

#define DEFAULT_LIMIT 20

static const struct flag parameters[] = {
    {.name = "sort",
     .value = "KEY",
     .help = "idle_cores, the default, idle_gpus, memory, io, ops, fabric or power"},
    {.name = "by", .value = "GROUP", .help = "job, the default, user or filesystem"},
    {.name = "window", .value = "DURATION", .help = "judge this much of the past: 5m by default"},
    {.name = "wasting", .help = "only jobs that leave their cores or GPUs unused, worst first"},
    SELECTION_FLAGS("only those that had not ended before this",
                    "only those submitted before this"),
    {.name = "limit", .value = "N", .help = "at most this many: 20 by default, 0 for all"},
    {0},
};

const struct api_read api_top = {"top", read_top, .parameters = parameters};

enum grouping { BY_JOB, BY_USER, BY_FILESYSTEM };

static const char *const groupings[] = {"job", "user", "filesystem", NULL};
static const char *const orders[] = {"idle_cores", "idle_gpus", "memory", "io",
                                     "ops",        "fabric",    "power",  NULL};
static const char *const hows[] = {
    [JOB_MEASURED] = "measured", [JOB_ESTIMATED] = "estimated", [JOB_SHARED] = "shared"};

static const struct {
    const char *key;
    int decimals;
    const char *how_key;
} keys[ACTIVITY_KEY_COUNT] = {
    {"idle_cores", 2, NULL},           {"idle_gpus", 0, "idle_gpus_how"},
    {"memory_pct", 1, NULL},           {"io_bytes_per_s", 0, NULL},
    {"fs_ops_per_s", 1, "fs_ops_how"}, {"fabric_bytes_per_s", 0, "fabric_how"},
    {"power_w", 1, "power_how"},
};

static void put_cores(json_object *entry, const struct activity_figures *figures)
{
    reply_put(entry, "cores", reply_real(figures->cores, 2));
    reply_put(entry, "cpu_pct",
              reply_real(100 * (1 - figures->of[ACTIVITY_IDLE_CORES] / figures->cores), 1));
}

static void put_figures(json_object *entry, const struct activity_figures *figures)
{
    put_cores(entry, figures);
    reply_put(entry, "gpus", reply_real(figures->gpus, 0));
    reply_put(entry, "gpu_pct", reply_real(100 * figures->busy_gpus / figures->gpus, 1));
    for (int key = 0; key < ACTIVITY_KEY_COUNT; key++) {
        reply_put(entry, keys[key].key, reply_real(figures->of[key], keys[key].decimals));
        if (keys[key].how_key != NULL)
            reply_put(entry, keys[key].how_key,
                      reply_text(isnan(figures->of[key]) ? NULL : hows[figures->how[key]]));
    }
}

static json_object *name_job(const struct activity_job *job)
{
    json_object *entry = reply_object();

    reply_put(entry, "id", reply_text(job->attempt->label));
    reply_put(entry, "job", reply_number(job->attempt->job));
    reply_put(entry, "submitted", reply_time(job->attempt->submitted));
    reply_put(entry, "user", reply_text(job->attempt->owner));
    reply_put(entry, "account", reply_text(job->attempt->account));
    reply_put(entry, "name", reply_text(job->attempt->name));
    reply_put(entry, "command", reply_text(*job->command != '\0' ? job->command : NULL));
    reply_put(entry, "nodes", reply_number((int64_t)job->node_count));
    return entry;
}

static json_object *describe_job(const struct activity_job *job)
{
    json_object *entry = name_job(job);

    reply_put(entry, "partition",
              reply_text(job->record ? record_get_text(job->record, ATTEMPT_PARTITION) : NULL));
    reply_put(entry, "state", reply_text(job->state));
    reply_put(entry, "confirmed", json_object_new_boolean(job->is_confirmed));
    reply_put(entry, "elapsed_seconds", reply_number(job->elapsed_ms / SECOND_MS));
    reply_put(entry, "measured_nodes", reply_number((int64_t)job->measured_nodes));
    reply_put(entry, "coverage_pct", reply_real(job->coverage_pct, 1));
    put_figures(entry, &job->figures);
    reply_put(entry, "idle_seconds", reply_real(job->idle.seconds, 0));
    reply_put(entry, "worked_before",
              job->idle.seconds > 0 ? json_object_new_boolean(job->idle.worked_before) : NULL);
    reply_put(entry, "gpu_idle_seconds", reply_real(job->gpu_idle.seconds, 0));
    reply_put(entry, "idle_nodes", reply_real(job->idle_nodes, 0));
    reply_put(entry, "idle_nodes_seconds", reply_real(job->idle_nodes_seconds, 0));
    reply_put(entry, "memory_growth_bytes_per_s", reply_real(job->memory_bytes_per_s, 0));
    return entry;
}

static json_object *describe_user(const struct activity_group *group)
{
    json_object *entry = reply_object();

    reply_put(entry, "user", reply_text(group->user));
    reply_put(entry, "jobs", reply_number((int64_t)group->jobs));
    reply_put(entry, "measured_jobs", reply_number((int64_t)group->measured_jobs));
    reply_put(entry, "idle_jobs", reply_number((int64_t)group->idle_jobs));
    reply_put(entry, "top_job", reply_text(group->top_job->attempt->label));
    reply_put(entry, "top_job_submitted", reply_time(group->top_job->attempt->submitted));
    put_figures(entry, &group->figures);
    return entry;
}

/* Returns how many of so many rows are listed. */
static size_t begin_rows(json_object *reply, const struct activity *activity, size_t count,
                         size_t limit)
{
    const size_t listed = limit > 0 && limit < count ? limit : count;

    reply_put(reply, "window_seconds", reply_number(activity->window_ms / SECOND_MS));
    reply_put(reply, "rows", reply_array());
    reply_put(reply, "has_more", json_object_new_boolean(listed < count));
    return listed;
}

static void put_total(json_object *reply, const struct activity *activity)
{
    const struct activity_group total = activity_total(activity);
    json_object *entry = reply_put(reply, "total", reply_object());

    reply_put(entry, "jobs", reply_number((int64_t)total.jobs));
    reply_put(entry, "measured_jobs", reply_number((int64_t)total.measured_jobs));
    put_cores(entry, &total.figures);
    reply_put(entry, "idle_cores", reply_real(total.figures.of[ACTIVITY_IDLE_CORES], 2));
}

/* Each returns whether any job matched. */
static bool put_jobs(json_object *reply, const struct analysis_scope *scope,
                     struct activity_query query, enum grouping grouping)
{
    const size_t limit = query.limit;

    query.limit = grouping == BY_USER ? 0 : limit;

    struct activity activity = activity_read(scope, &query);
    const activity_groups users =
        grouping == BY_USER ? activity_by_user(&activity, query.order) : (activity_groups){0};
    const size_t count = activity.jobs.count;
    const size_t listed =
        begin_rows(reply, &activity, grouping == BY_USER ? users.count : count, limit);

    for (size_t i = 0; i < listed; i++)
        reply_append(reply_get(reply, "rows"), users.items != NULL
                                                   ? describe_user(&users.items[i])
                                                   : describe_job(&activity.jobs.items[i]));
    put_total(reply, &activity);
    free(users.items);
    activity_free(&activity);
    return count > 0;
}

static void put_rates(json_object *entry, const double rates[RATE_COUNT])
{
    reply_put(entry, "read_bytes_per_s", reply_real(rates[RATE_READ_BYTES], 0));
    reply_put(entry, "write_bytes_per_s", reply_real(rates[RATE_WRITE_BYTES], 0));
    reply_put(entry, "fs_ops_per_s", reply_real(rates[RATE_OPS], 1));
    reply_put(entry, "meta_ops_per_s", reply_real(rates[RATE_META_OPS], 1));
}

/* The share is of every node's traffic, so it is right whatever jobs are hidden. */
static json_object *describe_filesystem(const struct filesystem_activity *filesystem,
                                        enum activity_key order)
{
    json_object *entry = reply_object();

    reply_put(entry, "filesystem", reply_text(filesystem->name));
    reply_put(entry, "type", reply_text(filesystem->type));
    reply_put(entry, "nodes", reply_number((int64_t)filesystem->hosts));
    put_rates(entry, filesystem->rates);

    json_object *jobs = reply_put(entry, "jobs", reply_array());
    for (size_t i = 0; i < filesystem->jobs.count; i++) {
        const struct filesystem_job *cause = &filesystem->jobs.items[i];
        const double share =
            filesystems_rank(cause->rates, order) / filesystems_rank(filesystem->rates, order);
        json_object *job = reply_append(jobs, name_job(cause->job));

        put_rates(job, cause->rates);
        reply_put(job, "share_pct", reply_real(100 * fmin(share, 1), 1));
        reply_put(job, "how", reply_text(hows[cause->how]));
        reply_put(job, "io_bytes_per_s", reply_real(cause->job->figures.of[ACTIVITY_IO], 0));
    }
    return entry;
}

static bool put_filesystems(json_object *reply, const struct analysis_scope *scope,
                            const struct activity_query *query)
{
    struct filesystems filesystems = filesystems_read(scope, query);
    const size_t listed =
        begin_rows(reply, &filesystems.activity, filesystems.all.count, query->limit);
    const bool has_match = filesystems.activity.jobs.count > 0;

    for (size_t i = 0; i < listed; i++)
        reply_append(reply_get(reply, "rows"),
                     describe_filesystem(&filesystems.all.items[i], query->order));
    filesystems_free(&filesystems);
    return has_match;
}

static bool read_query(const struct request *request, struct activity_query *query, int *grouping,
                       struct error *error)
{
    int64_t limit = DEFAULT_LIMIT;

    if (!request_choice(request, "by", groupings, grouping, error))
        return false;

    int order = *grouping == BY_FILESYSTEM ? ACTIVITY_OPS : ACTIVITY_IDLE_CORES;
    if (!request_choice(request, "sort", orders, &order, error) ||
        !request_duration(request, "window", &query->window_ms, error) ||
        !request_count(request, "limit", &limit, error))
        return false;
    query->order = order;
    query->limit = (size_t)limit;
    query->only_wasting = request_text(request, "wasting") != NULL;
    if (query->only_wasting && (*grouping == BY_FILESYSTEM || order != ACTIVITY_IDLE_CORES))
        return request_refuse(error, "--wasting: it has its own order, and is not of file systems");
    if (*grouping == BY_FILESYSTEM && order != ACTIVITY_OPS && order != ACTIVITY_IO)
        return request_refuse(error, "--sort: file systems are sorted by ops or io");
    return (query->window_ms >= SECOND_MS && query->window_ms <= ACTIVITY_LONGEST_WINDOW_MS) ||
           request_refuse(error, "--window: choose from 1s to 1h; 'gridlog jobs --state running' "
                                 "judges whole runs");
}

json_object *read_top(struct store *store, const struct request *request, struct error *error)
{
    struct job_filter filter = {.to = NEVER};
    struct activity_query query = {&filter, ACTIVITY_WINDOW_MS, .limit = 0};
    int grouping = BY_JOB;
    struct analysis_scope scope;
    json_object *reply =
        read_query(request, &query, &grouping, error) && selection_read(request, &filter, error)
            ? jobs_begin_reply(store, request, &scope, error)
            : NULL;

    if (reply != NULL) {
        reply_put(reply, "polled_at", reply_time(scope.polled_until ? scope.polled_until : ABSENT));
        reply_put(reply, "by", reply_text(groupings[grouping]));
        reply_put(reply, "sort", reply_text(orders[query.order]));
        reply_put(reply, "wasting", json_object_new_boolean(query.only_wasting));

        const bool has_match = grouping == BY_FILESYSTEM ? put_filesystems(reply, &scope, &query)
                                                         : put_jobs(reply, &scope, query, grouping);
        selection_describe(&scope, request, has_match, reply);
    }
    job_filter_free(&filter);
    return reply;
}
