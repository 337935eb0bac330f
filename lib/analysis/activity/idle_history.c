/*
 * Finds since when a node has been idle, if that is for the whole window. Its profile tells
 * roughly, and the samples of the buckets in which it may have worked tell exactly.
 */
#include <stdlib.h>

#include "lib/analysis/activity/parts.h"
#include "lib/store/db/lookups.h"

int64_t work_is_done(const struct thresholds *thresholds, enum work work, bool has_gpus,
                     const double level[SERIES_COUNT])
{
    if (level[SERIES_GPU] >= thresholds->idle)
        return 1;
    if (work == WORK_GPU)
        return isnan(level[SERIES_GPU]) ? ABSENT : 0;
    if (100 * level[SERIES_CPU] >= thresholds->idle || level[SERIES_IO] >= thresholds->io_rate / 10)
        return 1;
    return isnan(level[SERIES_CPU]) || (has_gpus && isnan(level[SERIES_GPU])) ? ABSENT : 0;
}

/* The search for one sort of work on one node. */
struct search {
    int64_t since; /* no bucket after this has that work on average, or a gap */
    int64_t after; /* these two bound the samples that may have it */
    int64_t until;
    int64_t found; /* the end of the newest that does, or ABSENT */
    bool has_worked;
};

struct history {
    const struct analysis_scope *scope;
    const struct activity_node *node;
    int64_t known_until;
    struct profile_bucket pending;
    struct search of[WORK_COUNT];
};

struct reading {
    struct activity *activity;
    struct node_index index;
    VECTOR(struct history) histories; /* in the order of the nodes' addresses */
};

/* With a factor, as if the bucket's work had been done that much faster. */
static int64_t judge(const struct history *history, const struct profile_bucket *bucket,
                     enum work work, double factor)
{
    const struct activity_node *node = history->node;
    double level[SERIES_COUNT];

    for (int series = 0; series < SERIES_COUNT; series++)
        level[series] = bucket->ms[series] > 0 ? bucket->level[series] * factor : NAN;
    level[SERIES_GPU] *= (double)number_max(node->window.gpus, 1);
    return work_is_done(history->scope->thresholds, work,
                        node->job->attempt->gpus > 0 || node->window.gpus > 0, level);
}

static void add_gap(struct search *search, int64_t end)
{
    search->since = search->after = search->until = end;
}

static void add_bucket(struct history *history, const struct profile_bucket *bucket)
{
    const int64_t from = history->node->job->since;
    const int64_t length = bucket->until - bucket->since;
    const int64_t end = number_min(bucket->until, from);
    const double lines = (double)length / (double)number_max(history->node->window.span, 1);

    if (bucket->since >= from || bucket->until <= history->node->job->attempt->started)
        return;
    for (int work = 0; work < WORK_COUNT; work++) {
        struct search *search = &history->of[work];
        const int64_t is_done = judge(history, bucket, work, 1);
        const bool has_ended = bucket->until <= history->scope->now;

        if (bucket->since > history->known_until + CLOCK_JITTER_MS)
            add_gap(search, bucket->since);
        search->has_worked |= is_done == 1 && has_ended;
        if (is_done == ABSENT ||
            bucket->ms[work == WORK_GPU ? SERIES_GPU : SERIES_CPU] + CLOCK_JITTER_MS < length)
            add_gap(search, end);
        else if (is_done == 1 && has_ended)
            *search = (struct search){end, bucket->since, end, ABSENT, true};
        else if (judge(history, bucket, work, fmax(lines, 1)) == 1)
            search->until = end;
    }
    history->known_until = number_max(history->known_until, bucket->until);
}

/* Where the buckets' width doubles, one has lines from both sides of the next. Those are joined. */
static void join_bucket(void *context, const struct profile_bucket *next)
{
    struct history *history = context;
    struct profile_bucket *pending = &history->pending;

    if (next->since + SECOND_MS / 2 >= pending->until) {
        add_bucket(history, pending);
        *pending = *next;
        return;
    }
    for (int series = 0; series < SERIES_COUNT; series++) {
        pending->ms[series] += next->ms[series];
        if (next->ms[series] > 0)
            pending->level[series] += (next->level[series] - pending->level[series]) *
                                      (double)next->ms[series] / (double)pending->ms[series];
    }
    pending->since = number_min(pending->since, next->since);
    pending->until = number_max(pending->until, next->until);
}

/* Time without the job's cgroup is idle if the collector was there to see it. */
static void add_vacancy(struct history *history, int64_t until)
{
    const int64_t from = history->known_until;

    if (until - from > CLOCK_JITTER_MS &&
        jobs_online_ms(history->scope->store, history->node->host, from, until) == until - from)
        history->known_until = until;
}

static void read_profiles(struct history *history, const job_summaries *summaries)
{
    const struct activity_job *job = history->node->job;
    bool is_vacant = true;

    history->known_until = job->attempt->started;
    for (int work = 0; work < WORK_COUNT; work++) {
        history->of[work] = (struct search){.found = ABSENT};
        add_gap(&history->of[work], job->attempt->started);
    }
    for (size_t i = 0; i < summaries->count; i++) {
        const struct job_summary *summary = &summaries->items[i];
        const int64_t began = record_get(summary->values, JOB_BEGAN);

        if (summary->host != history->node->host || summary->values->at <= job->attempt->started ||
            began >= job->since)
            continue;
        if (is_vacant)
            add_vacancy(history, began);
        history->pending = (struct profile_bucket){0};
        profiles_visit(history->scope->store,
                       &(struct profile_choice){job->attempt->job, summary->host,
                                                record_get(summary->values, JOB_INCARNATION)},
                       join_bucket, history);
        add_bucket(history, &history->pending);
        is_vacant = record_get(summary->values, JOB_CLOSED) == JOB_CLOSED_EXACT;
    }
    if (is_vacant)
        add_vacancy(history, job->since);
    for (int work = 0; work < WORK_COUNT; work++) {
        if (history->known_until + CLOCK_JITTER_MS < job->since)
            add_gap(&history->of[work], job->since);
    }
}

static bool is_idle_throughout(const struct activity_node *node, enum work work)
{
    return node->window.is_measured && node->window.idle_since[work] != ABSENT &&
           node->window.idle_since[work] <= node->job->since &&
           (work == WORK_ANY || node->job->attempt->gpus > 0 || node->window.gpus > 0);
}

static void read_all_profiles(void *context)
{
    const struct reading *reading = context;
    const struct analysis_scope *scope = reading->activity->scope;
    const struct activity_job *job = NULL;
    job_summaries summaries = {0};

    for (size_t i = 0; i <= reading->histories.count; i++) {
        struct history *history =
            i < reading->histories.count ? &reading->histories.items[i] : NULL;

        if (history == NULL || history->node->job != job) {
            while (summaries.count > 0)
                free(summaries.items[--summaries.count].values);
            if (history == NULL)
                break;
            job = history->node->job;
            jobs_read_summaries(scope->store, scope->cluster, job->attempt->job, &summaries);
        }
        read_profiles(history, &summaries);
    }
    free(summaries.items);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct activity_node *a = ((const struct history *)left)->node;
    const struct activity_node *b = ((const struct history *)right)->node;

    return (a > b) - (a < b);
}

static bool add_line(void *context, int64_t host, const struct record *line)
{
    const struct reading *reading = context;
    const struct history key = {.node = node_index_find(&reading->index, host, line)};
    struct history *history = key.node != NULL
                                  ? bsearch(&key, reading->histories.items,
                                            reading->histories.count, sizeof key, compare_nodes)
                                  : NULL;

    if (history == NULL || line->span <= 0)
        return true;

    const struct profile_bucket bucket = profiles_bucket_of_line(line);
    for (int work = 0; work < WORK_COUNT; work++) {
        struct search *search = &history->of[work];

        if (line->at > search->after && line->at <= search->until &&
            judge(history, &bucket, work, 1) == 1)
            search->found = number_max(search->found, line->at);
    }
    return true;
}

static void read_samples(struct reading *reading)
{
    static const int fields[] = {JOB_JOB,        JOB_CPU_USER_US, JOB_CPU_SYSTEM_US,
                                 JOB_READ_BYTES, JOB_WRITE_BYTES, JOB_GPU_BUSY_PCT};
    host_periods periods = {0};

    for (size_t i = 0; i < reading->histories.count; i++) {
        const struct history *history = &reading->histories.items[i];

        for (int work = 0; work < WORK_COUNT; work++) {
            const struct search *search = &history->of[work];

            if (is_idle_throughout(history->node, work) && search->after < search->until)
                VECTOR_PUSH(&periods, (struct host_period){history->node->host, search->after,
                                                           search->until});
        }
    }
    running_visit_samples(
        reading->activity->scope->store,
        &(struct sample_choice){&kind_job, fields, .field_count = COUNT_OF(fields)}, &periods,
        add_line, reading);
    free(periods.items);
}

/* Any suspension is taken to have fallen in the idle time. */
static void apply(const struct history *history, struct activity_node *node)
{
    for (int work = 0; work < WORK_COUNT; work++) {
        const struct search *search = &history->of[work];
        const int64_t since = search->found != ABSENT ? search->found : search->since;

        if (!is_idle_throughout(node, work))
            continue;
        node->window.has_worked[work] |= search->has_worked || search->found != ABSENT;
        node->window.idle_since[work] =
            number_min(since + node->job->attempt->suspended_ms, node->job->since);
    }
}

void idle_history_read(struct activity *activity, size_t count)
{
    struct reading reading = {activity, node_index_make(activity->jobs.items, count), {0}};

    for (size_t i = 0; i < count; i++) {
        const struct activity_job *job = &activity->jobs.items[i];

        FOR_EACH_PART (node, job) {
            if (!job->is_suspended && job->since > job->attempt->started &&
                (is_idle_throughout(node, WORK_ANY) || is_idle_throughout(node, WORK_GPU)))
                VECTOR_PUSH(&reading.histories,
                            (struct history){.scope = activity->scope, .node = node});
        }
    }
    VECTOR_SORT(&reading.histories, compare_nodes);
    lookups_repeat(activity->scope->store, read_all_profiles, &reading);
    read_samples(&reading);
    for (size_t i = 0; i < reading.histories.count; i++) {
        const struct history *history = &reading.histories.items[i];

        apply(history, activity->nodes + (history->node - activity->nodes));
    }
    free(reading.histories.items);
    free((void *)reading.index.first);
}
