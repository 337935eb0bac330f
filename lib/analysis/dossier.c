#include "lib/analysis/dossier.h"

#include <stdlib.h>
#include <string.h>

#include "lib/analysis/gather.h"
#include "lib/record/kinds/task.h"
#include "query/api/job_steps.h"

/* A longer wait for a batch script is taken for a step of the scheduler's clock. */
#define LONGEST_PROLOG_MS (5 * MINUTE_MS)

static double real(const struct record *record, int field)
{
    return record_get(record, field) != ABSENT ? (double)record_get(record, field) : NAN;
}

static void begin(struct dossier *dossier)
{
    *dossier = (struct dossier){
        .facts = {.node_count = 1, .mem_bytes = NAN, .time_limit = NAN, .asked_cpus = NAN}};
    for (int trace = 0; trace < TRACE_COUNT; trace++) {
        for (int part = 0; part < COURSE_PARTS; part++)
            dossier->facts.course[trace][part] = NAN;
    }
}

/* Summaries cannot be cut at `now` or the scheduler's last line, so the run goes to their end. */
static void reach_last_line(struct dossier *dossier, int64_t now, bool has_ended)
{
    struct job_stats *facts = &dossier->facts;

    for (size_t i = 0; i < dossier->match.own.count && !has_ended; i++) {
        const int64_t at = incarnation_end(&dossier->match.own.items[i]);

        if (at > facts->until) {
            facts->seconds += (double)(at - facts->until) / 1000;
            facts->until = at;
            dossier->is_past_now = at > now;
        }
    }
}

/*
 * Time in which no node had the job's cgroup is idle in an interactive allocation. But a batch
 * script lasts for the whole run, and a poller whose clock is behind makes a running job seem
 * older.
 */
static bool is_run_misdated(const struct dossier *dossier, const struct inquiry *inquiry,
                            bool has_ended)
{
    const incarnations *own = &dossier->match.own;
    int64_t lead = NEVER;
    int64_t tail = NEVER;

    for (const struct incarnation *each = own->items; each < own->items + own->count; each++) {
        lead = number_min(lead, incarnation_start(each) - dossier->facts.since);
        tail = number_min(tail, incarnation_get(each, JOB_CLOSED) == JOB_CLOSED_EXACT
                                    ? dossier->facts.until - incarnation_end(each)
                                    : 0);
    }

    const int64_t poller_lag = inquiry->now - inquiry->horizon;
    if (!has_ended && lead > OVERRUN_MS && poller_lag > OVERRUN_MS &&
        poller_lag < lead + 2 * OVERRUN_MS)
        return true;
    return (lead > LONGEST_PROLOG_MS || tail > OVERRUN_MS) &&
           job_steps_have_batch(inquiry->store, own);
}

static void read_attempt(struct dossier *dossier, const struct inquiry *inquiry,
                         const struct result *result)
{
    const struct record *attempt = dossier->record;
    const bool has_ended = inquiry->now >= result->settled && result->released == result->settled;
    struct job_stats *facts = &dossier->facts;

    facts->node_count = fmax(fmax((double)dossier->hosts.count, real(attempt, ATTEMPT_NODES)), 1);
    facts->mem_bytes = real(attempt, ATTEMPT_MEM_BYTES);
    facts->time_limit = real(attempt, ATTEMPT_TIME_LIMIT_S);
    facts->asked_cpus = real(attempt, ATTEMPT_REQ_CPUS);
    dossier->match = matching_read(inquiry->store, inquiry->cluster, result, attempt, inquiry->now);
    facts->has_unplaced_lines = dossier->match.is_doubtful;
    reach_last_line(dossier, inquiry->now, has_ended);
    if (dossier->match.own.count > 0) {
        facts->has_unplaced_lines |= is_run_misdated(dossier, inquiry, has_ended);
        gather_nodes(facts, inquiry->store, &dossier->match.own, &dossier->hosts);
    } else if (facts->has_completed && record_get(attempt, ATTEMPT_CPU_US) > 0) {
        /* Accounting loses the CPU time of processes that were killed. */
        gather_whole(facts, KNOWN_FROM_ACCOUNTING, record_get(attempt, ATTEMPT_CPU_US), 0);
    }
}

static void read_task(struct dossier *dossier, bool has_ended)
{
    const struct record *task = dossier->record;

    if (!has_ended || record_get(task, TASK_CPU_USER_US) == ABSENT)
        return;

    struct node_facts *whole =
        gather_whole(&dossier->facts, KNOWN_FROM_WRAPPER, record_get(task, TASK_CPU_USER_US),
                     record_get(task, TASK_CPU_SYSTEM_US));
    whole->command = record_get_text(task, TASK_COMMAND);
    gather_totals(whole, dossier->facts.seconds, record_get(task, TASK_INPUT_BYTES),
                  record_get(task, TASK_OUTPUT_BYTES), record_get(task, TASK_RSS_PEAK_BYTES));
}

void dossier_open(struct dossier *dossier, const struct inquiry *inquiry,
                  const struct result *result)
{
    const int64_t elapsed = result_elapsed_at(result, inquiry->now, inquiry->horizon);
    const char *state = result_state_at(result, inquiry->now);
    struct job_stats *facts = &dossier->facts;

    begin(dossier);
    dossier->record = jobs_read_record(inquiry->store, result);
    jobs_read_hosts(inquiry->store, result, &dossier->hosts);
    facts->is_slurms = result->job != ABSENT;
    dossier->has_started =
        dossier->record != NULL && inquiry->now >= result->started &&
        (!facts->is_slurms || record_get(dossier->record, ATTEMPT_STARTED) != ABSENT);
    if (dossier->has_started) {
        facts->has_completed = strcmp(state, "COMPLETED") == 0;
        facts->ran_out_of_memory = strcmp(state, "OUT_OF_MEMORY") == 0;
        facts->was_suspended = result->suspended_ms > 0 || strcmp(state, "SUSPENDED") == 0;
        facts->since = result->started;
        facts->until = result->started + elapsed + result->suspended_ms;
        facts->seconds = (double)elapsed / 1000;
        facts->cpus = (double)result->cpus;
        facts->gpus = (double)result->gpus;
        if (facts->is_slurms)
            read_attempt(dossier, inquiry, result);
        else
            read_task(dossier, inquiry->now >= result->settled);
    }
    diagnose(facts, inquiry->thresholds, &dossier->diagnosis);
}

void dossier_open_unlisted(struct dossier *dossier, const struct inquiry *inquiry, int64_t job)
{
    const incarnations *own = &dossier->match.own;
    struct job_stats *facts = &dossier->facts;

    begin(dossier);
    dossier->match = matching_read_unlisted(inquiry->store, inquiry->cluster, job, inquiry->now);
    if (own->count == 0)
        return;
    dossier->has_started = facts->is_slurms = true;
    facts->since = NEVER;
    facts->has_unplaced_lines = dossier->match.is_doubtful;
    for (size_t i = 0; i < own->count; i++) {
        facts->since = number_min(facts->since, incarnation_start(&own->items[i]));
        facts->until = number_max(facts->until, incarnation_end(&own->items[i]));
    }
    facts->seconds = (double)(facts->until - facts->since) / 1000;
    dossier->is_past_now = facts->until > inquiry->now;
    gather_nodes(facts, inquiry->store, own, &dossier->hosts);
    diagnose(facts, inquiry->thresholds, &dossier->diagnosis);
}

void dossier_close(struct dossier *dossier)
{
    for (size_t i = 0; i < dossier->facts.nodes.count; i++)
        free(dossier->facts.nodes.items[i].name);
    free(dossier->facts.nodes.items);
    matching_free(&dossier->match);
    grid_free_hosts(&dossier->hosts);
    free(dossier->record);
}
