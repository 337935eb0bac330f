/* Chooses the running jobs, ranks them on a few fields, and then reads all of the first ones. */
#include <stdlib.h>

#include "lib/analysis/activity/parts.h"
#include "lib/store/db/lookups.h"

/* A node's epoch stands for the cluster's. This many are asked until one has been heard. */
#define EPOCH_TRIES 8

struct node_index node_index_make(struct activity_job *jobs, size_t count)
{
    struct node_index index = {0};

    for (size_t i = 0; i < count; i++) {
        FOR_EACH_PART (node, &jobs[i])
            index.size = number_max(index.size, node->host + 1);
    }
    index.first = memory_zeroed((size_t)index.size + 1, sizeof(struct activity_node *));
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_PART (node, &jobs[i]) {
            node->job = &jobs[i];
            node->job_id = jobs[i].attempt->job;
            node->next = index.first[node->host];
            index.first[node->host] = node;
        }
    }
    return index;
}

struct activity_node *node_index_find(const struct node_index *index, int64_t host,
                                      const struct record *line)
{
    struct activity_node *node = node_index_first(index, host);

    while (node != NULL && node->job_id != record_get(line, JOB_JOB))
        node = node->next;
    return node;
}

static void read_records(void *context)
{
    const struct activity *first = context;

    for (size_t i = 0; i < first->jobs.count; i++) {
        struct activity_job *job = &first->jobs.items[i];

        if (job->record == NULL)
            job->record = jobs_read_record(first->scope->store, job->attempt);
    }
}

static void activity_read_records(const struct activity *activity, size_t count)
{
    struct activity first = *activity;

    first.jobs.count = count;
    lookups_repeat(activity->scope->store, read_records, &first);
}

static void free_job(struct activity_job *job)
{
    free(job->attempt);
    free(job->record);
}

typedef bool job_test(const struct activity_job *job, const void *context);

static void keep_jobs(struct activity *activity, job_test *is_kept, const void *context)
{
    size_t kept = 0;

    for (size_t i = 0; i < activity->jobs.count; i++) {
        if (is_kept(&activity->jobs.items[i], context))
            activity->jobs.items[kept++] = activity->jobs.items[i];
        else
            free_job(&activity->jobs.items[i]);
    }
    activity->jobs.count = kept;
}

static bool is_listed(const struct activity_job *job, const void *context)
{
    const id_list *ids = context;

    return id_list_has(ids->items, ids->count, job->attempt->id);
}

static bool has_queue(const struct activity_job *job, const void *filter)
{
    return job->record != NULL &&
           job_filter_admits(filter, FILTER_PARTITIONS,
                             record_get_text(job->record, ATTEMPT_PARTITION)) &&
           job_filter_admits(filter, FILTER_QOS, record_get_text(job->record, ATTEMPT_QOS));
}

static bool has_command(const struct activity_job *job, const void *filter)
{
    return job_filter_admits(filter, FILTER_COMMANDS, *job->command ? job->command : NULL);
}

static void note_row(void *ids, const struct job_row *row)
{
    VECTOR_PUSH((id_list *)ids, row->of[ROW_ATTEMPT]);
}

static bool note_place(void *ids, const struct job_place *place)
{
    VECTOR_PUSH((id_list *)ids, place->id);
    return true;
}

/* What the attempt's own row cannot tell. Findings are those of the whole run. */
static void apply_filter(struct activity *activity, const struct job_filter *filter)
{
    const struct analysis_scope *scope = activity->scope;
    const bool names_queues =
        filter->lists[FILTER_PARTITIONS].count + filter->lists[FILTER_QOS].count > 0;
    const struct usable_rows no_rows = {.cluster = scope->cluster, .now = scope->now};
    struct job_filter running = *filter;
    id_list ids = {0};

    if (filter->findings == 0 && filter->lists[FILTER_HOSTS].count == 0 && !names_queues)
        return;
    running.from = number_max(filter->from, scope->now);
    running.order = JOBS_BY_SUBMITTED;
    running.limit = 0;
    if (filter->findings != 0)
        job_list_scan(scope, &running, (struct job_row_columns){0}, note_row, &ids);
    else
        job_choice_visit(scope->store,
                         &(struct job_choice){&running, &no_rows, scope->polled_until, false},
                         note_place, &ids);
    id_list_sort(&ids);
    keep_jobs(activity, is_listed, &ids);
    free(ids.items);
    if (names_queues) {
        activity_read_records(activity, activity->jobs.count);
        keep_jobs(activity, has_queue, filter);
    }
}

struct placing {
    struct activity_job *jobs;
    id_list hosts;
};

static void place(void *context, size_t which, int64_t host)
{
    struct placing *placing = context;

    placing->jobs[which].node_count++;
    VECTOR_PUSH(&placing->hosts, host);
}

static void read_nodes(struct activity *activity)
{
    struct placing placing = {activity->jobs.items, {0}};
    int64_t epoch = ABSENT;
    id_list ids = {0};

    for (size_t i = 0; i < activity->jobs.count; i++)
        VECTOR_PUSH(&ids, placing.jobs[i].attempt->id);
    running_visit_hosts(activity->scope->store, &ids, place, &placing);
    activity->nodes = memory_zeroed(placing.hosts.count + 1, sizeof *activity->nodes);
    for (size_t i = 0; i < placing.hosts.count; i++)
        activity->nodes[i].host = placing.hosts.items[i];
    for (size_t i = 0, first = 0; i < activity->jobs.count; first += placing.jobs[i++].node_count)
        placing.jobs[i].nodes = activity->nodes + first;
    for (size_t i = 0; i < placing.hosts.count && i < EPOCH_TRIES && epoch == ABSENT; i++)
        epoch = running_read_epoch(activity->scope->store, placing.hosts.items[i],
                                   activity->scope->now);
    if (epoch != ABSENT)
        activity->window_ms = number_max(activity->window_ms, 2 * epoch);
    free(placing.hosts.items);
    free(ids.items);
}

/* Slurm tells for how long a job was suspended, but not when: only that it was before its line. */
static int64_t find_running_since(const struct activity_job *job, int64_t now)
{
    const struct attempt_row *attempt = job->attempt;

    if (job->is_suspended || attempt->suspended_ms == 0)
        return attempt->started;
    return attempt->released == NEVER ? number_min(attempt->settled - ATTEMPT_TIMEOUT_MS, now)
                                      : now;
}

int activity_compare_ids(const struct activity_job *a, const struct activity_job *b)
{
    const int order = number_compare(a->attempt->job, b->attempt->job);

    return order != 0 ? order : number_compare(a->attempt->submitted, b->attempt->submitted);
}

struct activity activity_choose(const struct analysis_scope *scope,
                                const struct activity_query *query)
{
    struct activity activity = {scope, query->window_ms, .complete = 0};
    attempt_rows attempts = {0};

    running_read_attempts(scope->store, scope->cluster, scope->now, &attempts);
    for (size_t i = 0; i < attempts.count; i++) {
        struct attempt_row *attempt = attempts.items[i];
        const char *state = attempt_row_state_at(attempt, scope->now);
        const bool is_suspended = strcmp(state, "SUSPENDED") == 0 || strcmp(state, "STOPPED") == 0;
        const int64_t known_until =
            attempt_row_known_until(attempt, scope->now, scope->polled_until);

        if (!job_filter_admits_attempt(query->filter, attempt, scope->now)) {
            free(attempt);
            continue;
        }
        VECTOR_PUSH(
            &activity.jobs,
            (struct activity_job){
                attempt, state, attempt_row_elapsed_at(attempt, scope->now, scope->polled_until),
                is_suspended,
                .is_confirmed = (is_suspended ? scope->polled_until : known_until) == scope->now});
    }
    free((void *)attempts.items);
    apply_filter(&activity, query->filter);
    read_nodes(&activity);
    for (size_t i = 0; i < activity.jobs.count; i++) {
        struct activity_job *job = &activity.jobs.items[i];

        job->since =
            number_max(find_running_since(job, scope->now), scope->now - activity.window_ms);
        job->window_ms = scope->now - job->since;
    }
    if (query->filter->lists[FILTER_COMMANDS].count > 0) {
        window_read(&activity, activity.jobs.count, ACTIVITY_KEY_COUNT);
        keep_jobs(&activity, has_command, query->filter);
    }
    return activity;
}

void activity_complete(struct activity *activity, size_t count)
{
    activity->complete = count;
    activity_read_records(activity, count);
    window_read(activity, count, ACTIVITY_KEY_COUNT);
    idle_history_read(activity, count);
    for (size_t i = 0; i < count; i++)
        figures_of_job(activity->scope, &activity->jobs.items[i]);
}

static int compare_jobs(const void *left, const void *right, void *key)
{
    const struct activity_job *a = left;
    const struct activity_job *b = right;
    const int order = figures_compare(&a->figures, &b->figures, *(enum activity_key *)key);

    return order != 0 ? order : activity_compare_ids(a, b);
}

/* Cores that feed busy GPUs may wait. */
static bool is_wasting(const struct activity_job *job, const void *context)
{
    const struct thresholds *thresholds = context;
    const struct activity_figures *figures = &job->figures;

    if ((double)job->elapsed_ms < thresholds->min_run * SECOND_MS)
        return false;
    if (job->attempt->gpus > 0)
        return figures->of[ACTIVITY_IDLE_GPUS] > 0 ||
               100 * figures->busy_gpus / figures->gpus < thresholds->gpu_use;
    return 100 * (1 - figures->of[ACTIVITY_IDLE_CORES] / figures->cores) < thresholds->cpu_use;
}

static double weigh_unused(const struct activity_figures *figures,
                           const struct thresholds *thresholds)
{
    return diagnosis_weigh(thresholds, fmax(figures->of[ACTIVITY_IDLE_CORES], 0),
                           fmax(figures->gpus - figures->busy_gpus, 0));
}

static int compare_unused(const void *left, const void *right, void *thresholds)
{
    const struct activity_job *a = left;
    const struct activity_job *b = right;
    const int order = compare_falling(weigh_unused(&a->figures, thresholds),
                                      weigh_unused(&b->figures, thresholds));

    return order != 0 ? order : activity_compare_ids(a, b);
}

static struct activity read_wasting(const struct analysis_scope *scope,
                                    const struct activity_query *query)
{
    struct activity activity = activity_choose(scope, query);

    window_read(&activity, activity.jobs.count, ACTIVITY_IDLE_GPUS);
    for (size_t i = 0; i < activity.jobs.count; i++)
        figures_of_job(scope, &activity.jobs.items[i]);
    keep_jobs(&activity, is_wasting, scope->thresholds);

    const size_t count = activity.jobs.count;
    if (count > 0)
        qsort_r(activity.jobs.items, count, sizeof *activity.jobs.items, compare_unused,
                (void *)scope->thresholds);
    activity_complete(&activity, query->limit > 0 && query->limit < count ? query->limit : count);
    return activity;
}

struct activity activity_read(const struct analysis_scope *scope,
                              const struct activity_query *query)
{
    if (query->only_wasting)
        return read_wasting(scope, query);

    struct activity activity = activity_choose(scope, query);
    const size_t count = activity.jobs.count;
    const bool is_whole = query->limit == 0 || query->limit >= count;
    enum activity_key order = query->order;

    if (is_whole)
        activity_complete(&activity, count);
    else
        window_read(&activity, count, order);
    for (size_t i = 0; i < count && !is_whole; i++)
        figures_of_job(scope, &activity.jobs.items[i]);
    if (count > 0)
        qsort_r(activity.jobs.items, count, sizeof *activity.jobs.items, compare_jobs, &order);
    if (!is_whole)
        activity_complete(&activity, query->limit);
    return activity;
}

void activity_free(struct activity *activity)
{
    for (size_t i = 0; i < activity->jobs.count; i++)
        free_job(&activity->jobs.items[i]);
    free(activity->jobs.items);
    free(activity->nodes);
}
