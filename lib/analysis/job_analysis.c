#include "lib/analysis/job_analysis.h"

#include <stdlib.h>
#include <string.h>

#include "lib/analysis/job_accounting.h"
#include "lib/analysis/job_ending.h"
#include "lib/analysis/job_steps.h"
#include "lib/record/kinds/task.h"
#include "lib/store/read/gpu_hosts.h"

/* A longer wait for a batch script is taken for a step of the scheduler's clock. */
#define LONGEST_PROLOG_MS (5 * MINUTE_MS)

static double get_real(const struct record *record, int field)
{
    return record_get(record, field) != ABSENT ? (double)record_get(record, field) : NAN;
}

static struct job_analysis *new_analysis(void)
{
    struct job_analysis *analysis = memory_zeroed(1, sizeof *analysis);

    *analysis =
        (struct job_analysis){.stats = {.node_count = 1, .mem_bytes = NAN, .time_limit = NAN},
                              .diagnosis.main_cause = -1};
    analysis->stats.request = job_request_of(NULL);
    for (int series = 0; series < SERIES_COUNT; series++) {
        for (int part = 0; part < TIMELINE_PARTS; part++)
            analysis->stats.timeline[series][part] = NAN;
    }
    return analysis;
}

/* Summaries cannot be cut at `now` or the scheduler's last line, so the run goes to their end. */
static void extend_to_last_line(struct job_analysis *analysis, int64_t now)
{
    struct job_stats *stats = &analysis->stats;
    const bool is_suspended = attempt_is_suspended(analysis->record);

    for (size_t i = 0; i < analysis->match.own.count && (is_suspended || !analysis->has_ended);
         i++) {
        const int64_t at = incarnation_end(&analysis->match.own.items[i]);

        if (at > stats->until) {
            const int64_t ran_until =
                is_suspended ? number_min(at, analysis->result->released) : at;

            stats->seconds += (double)number_max(ran_until - stats->until, 0) / 1000;
            stats->until = at;
            analysis->is_past_now = at > now;
        }
    }
}

static bool has_batch_step(struct store *store, const incarnations *own)
{
    struct job_steps steps = job_steps_read(store, own);
    bool has_batch = false;

    for (size_t i = 0; i < steps.totals.count; i++)
        has_batch |= strcmp(steps.totals.items[i].name, "batch") == 0;
    job_steps_free(&steps);
    return has_batch;
}

/*
 * Time in which no node had the job's cgroup is idle in an interactive allocation. But a batch
 * script lasts for the whole run, and a poller whose clock is behind makes a running job seem
 * older.
 */
static bool is_run_misdated(const struct job_analysis *analysis, const struct analysis_scope *scope)
{
    const incarnations *own = &analysis->match.own;
    int64_t lead = NEVER;
    int64_t tail = NEVER;

    for (const struct incarnation *each = own->items; each < VECTOR_END(own); each++) {
        lead = number_min(lead, incarnation_start(each) - analysis->stats.since);
        tail = number_min(tail, incarnation_get(each, JOB_CLOSED) == JOB_CLOSED_EXACT
                                    ? analysis->stats.until - incarnation_end(each)
                                    : 0);
    }

    const int64_t poller_lag = scope->now - scope->polled_until;
    if (!analysis->has_ended && lead > OVERRUN_MS && poller_lag > OVERRUN_MS &&
        poller_lag < lead + 2 * OVERRUN_MS)
        return true;
    return (lead > LONGEST_PROLOG_MS || tail > OVERRUN_MS) && has_batch_step(scope->store, own);
}

static void read_request(struct job_analysis *analysis, struct store *store)
{
    const struct record *attempt = analysis->record;
    struct job_request *request = &analysis->stats.request;

    *request = job_request_of(attempt);
    request->may_hold_gpus =
        analysis->result->gpus == 0 && record_get(attempt, ATTEMPT_GPUS_TRACKED) != 1 &&
        !record_is_from(attempt, SOURCE_POLL) && gpu_hosts_ran(store, analysis->result);
    if (request->may_hold_gpus)
        request->gpus = NAN;
}

/* An attempt that a change of size began was submitted and started at the end of the one before. */
static double read_earlier_seconds(const struct analysis_scope *scope,
                                   const struct attempt_row *attempt)
{
    job_runs runs = {0};
    int64_t since = attempt->started;

    jobs_read_runs(scope->store, scope->cluster, attempt, scope->now, &runs);
    for (size_t i = runs.count; i-- > 0;) {
        if (runs.items[i].was_resized && runs.items[i].until == since)
            since = runs.items[i].since;
    }
    jobs_free_runs(&runs);
    return (double)(attempt->started - since) / 1000;
}

/* slurmctld and most dumps keep the job's first start; where not, the earlier attempts tell it. */
static void read_whole_time(struct job_analysis *analysis, const struct analysis_scope *scope)
{
    const struct attempt_row *result = analysis->result;
    const int64_t first_start = record_get(analysis->record, ATTEMPT_STARTED);
    struct job_request *request = &analysis->stats.request;
    double earlier = 0;

    if (first_start < result->submitted)
        earlier = (double)(result->started - first_start) / 1000;
    else if (result->started == result->submitted &&
             !(request->is_known && record_is_from(analysis->record, SOURCE_POLL)))
        earlier = read_earlier_seconds(scope, result);
    request->was_resized = earlier > 0 || strcmp(result->state, "RESIZING") == 0;
    request->whole_seconds = earlier + (double)analysis->elapsed_ms / 1000;
}

/* Whether no step can have come and gone while a collector was away. */
static bool is_watched(const struct job_analysis *analysis)
{
    const struct job_stats *stats = &analysis->stats;

    return (analysis->has_ended || analysis->is_as_ended) && !stats->has_unplaced_lines &&
           !stats->request.was_resized && (double)stats->nodes.count >= stats->node_count &&
           !job_stats_totals(stats, NULL).is_tail_missing;
}

struct step_extent job_analysis_step_extent(const struct job_analysis *analysis,
                                            const struct job_steps *steps)
{
    return job_steps_extent(
        steps, is_watched(analysis),
        job_request_of(analysis->stats.is_slurms ? analysis->record : NULL).steps);
}

static void read_steps(struct job_analysis *analysis, struct store *store)
{
    struct job_steps steps = job_steps_read(store, &analysis->match.own);

    analysis->stats.request.steps = job_analysis_step_extent(analysis, &steps);
    job_steps_free(&steps);
}

static void read_attempt(struct job_analysis *analysis, const struct analysis_scope *scope)
{
    const struct record *attempt = analysis->record;
    struct job_stats *stats = &analysis->stats;

    stats->node_count =
        fmax(fmax((double)analysis->hosts.count, get_real(attempt, ATTEMPT_NODES)), 1);
    stats->mem_bytes = get_real(attempt, ATTEMPT_MEM_BYTES);
    stats->time_limit = get_real(attempt, ATTEMPT_TIME_LIMIT_S);
    analysis->match =
        matching_read(scope->store, scope->cluster, analysis->result, attempt, scope->now);
    stats->has_unplaced_lines = analysis->match.is_doubtful;
    extend_to_last_line(analysis, scope->now);
    if (scope->ended_at != 0)
        job_ending_assume(analysis, scope->store, scope->ended_at);
    read_whole_time(analysis, scope);
    if (analysis->match.own.count > 0) {
        stats->has_unplaced_lines |= is_run_misdated(analysis, scope);
        node_stats_read(stats, scope->store, &analysis->match.own, &analysis->hosts);
        /* A job of one CPU cannot be made narrower, and its node can have very many steps. */
        if (stats->cpus > 1)
            read_steps(analysis, scope->store);
    } else if (analysis->has_ended) {
        job_accounting_add(stats, attempt);
    }
}

static void read_task(struct job_stats *stats, const struct record *task)
{
    const struct whole_job totals = {
        record_get(task, TASK_CPU_USER_US),    record_get(task, TASK_CPU_SYSTEM_US),
        record_get(task, TASK_INPUT_BYTES),    record_get(task, TASK_OUTPUT_BYTES),
        record_get(task, TASK_RSS_PEAK_BYTES), record_get_text(task, TASK_COMMAND)};

    if (totals.user_us != ABSENT)
        node_stats_add_whole(stats, KNOWN_FROM_WRAPPER, totals);
}

struct job_analysis *job_analysis_open_unjudged(const struct analysis_scope *scope,
                                                const struct attempt_row *result)
{
    struct job_analysis *analysis = new_analysis();
    struct job_stats *stats = &analysis->stats;

    analysis->result = result;
    analysis->state = attempt_row_state_at(result, scope->now);
    analysis->elapsed_ms = attempt_row_elapsed_at(result, scope->now, scope->polled_until);
    analysis->is_done = scope->now >= result->settled;
    analysis->has_ended = analysis->is_done && result->released == result->settled;
    analysis->record = jobs_read_record(scope->store, result);
    jobs_read_hosts(scope->store, result, &analysis->hosts);
    stats->is_slurms = result->job != ABSENT;
    analysis->has_started =
        analysis->record != NULL && scope->now >= result->started &&
        (!stats->is_slurms || record_get(analysis->record, ATTEMPT_STARTED) != ABSENT);
    if (analysis->has_started && stats->is_slurms)
        read_request(analysis, scope->store);
    return analysis;
}

struct job_analysis *job_analysis_open(const struct analysis_scope *scope,
                                       const struct attempt_row *result)
{
    struct job_analysis *analysis = job_analysis_open_unjudged(scope, result);
    struct job_stats *stats = &analysis->stats;

    if (!analysis->has_started)
        return analysis;
    stats->has_completed = strcmp(analysis->state, "COMPLETED") == 0;
    stats->ran_out_of_memory = strcmp(analysis->state, "OUT_OF_MEMORY") == 0;
    stats->timed_out = strcmp(analysis->state, "TIMEOUT") == 0;
    stats->since = result->started;
    stats->until = result->started + analysis->elapsed_ms + result->suspended_ms;
    stats->seconds = (double)analysis->elapsed_ms / 1000;
    stats->cpus = (double)result->cpus;
    stats->gpus = (double)result->gpus;
    if (stats->is_slurms)
        read_attempt(analysis, scope);
    else if (analysis->is_done)
        read_task(stats, analysis->record);
    diagnose(stats, scope->thresholds, &analysis->diagnosis);
    return analysis;
}

struct job_analysis *job_analysis_open_unlisted(const struct analysis_scope *scope, int64_t job)
{
    const struct match match =
        matching_read_unlisted(scope->store, scope->cluster, job, scope->now);
    const incarnations *own = &match.own;

    if (own->count == 0)
        return NULL;

    struct job_analysis *analysis = new_analysis();
    struct job_stats *stats = &analysis->stats;
    analysis->match = match;
    analysis->has_started = stats->is_slurms = true;
    stats->since = NEVER;
    stats->has_unplaced_lines = analysis->match.is_doubtful;
    for (size_t i = 0; i < own->count; i++) {
        stats->since = number_min(stats->since, incarnation_start(&own->items[i]));
        stats->until = number_max(stats->until, incarnation_end(&own->items[i]));
    }
    stats->seconds = (double)(stats->until - stats->since) / 1000;
    analysis->is_past_now = stats->until > scope->now;
    node_stats_read(stats, scope->store, own, &analysis->hosts);
    diagnose(stats, scope->thresholds, &analysis->diagnosis);
    return analysis;
}

void job_analysis_close(struct job_analysis *analysis)
{
    for (size_t i = 0; i < analysis->stats.nodes.count; i++)
        free(analysis->stats.nodes.items[i].name);
    free(analysis->stats.nodes.items);
    matching_free(&analysis->match);
    grid_free_hosts(&analysis->hosts);
    free(analysis->record);
    free(analysis);
}
