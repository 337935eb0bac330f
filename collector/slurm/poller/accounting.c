#include "collector/slurm/poller/accounting.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/slurm/poller/sacct_query.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"

/* These bound one run of sacct, and with it the load on slurmdbd and the poller's memory. */
#define SLICE_MS (6 * HOUR_MS)
#define MOST_IDS 1000

/* While sacct is this far behind, no more steps are asked for. */
#define MOST_WAITING 100000

#define LONGEST_GAP_MS (31 * DAY_MS)
#define LONGEST_PAUSE_MS (10 * MINUTE_MS)

/* slurmdbd learns of an end a little late. The pauses double from 1 s, to about 17 min in all. */
#define MOST_TRIES 11

struct lookup {
    struct missed_end missed;
    int64_t previous; /* NEVER if only its steps are wanted */
    int64_t due_ms;
    int tries;
    bool is_answered;
};

struct accounting {
    const char *program;
    attempt_lines_sink *emit;
    void *context;

    int64_t gap_since; /* ABSENT if there is no gap */
    int64_t gap_until;
    VECTOR(struct lookup) lookups;

    struct sacct_query query;
    bool is_running;
    bool asks_for_gap;
    int64_t pause_ms;
    int64_t paused_until_ms;
    struct log_pause failure_log;

    const struct snapshot *now; /* while a query is read */
};

struct accounting *accounting_open(const char *program, attempt_lines_sink *emit, void *context)
{
    struct accounting *accounting = memory_zeroed(1, sizeof *accounting);

    accounting->program = program;
    accounting->emit = emit;
    accounting->context = context;
    accounting->gap_since = ABSENT;
    return accounting;
}

void accounting_add_gap(struct accounting *accounting, int64_t since, int64_t until)
{
    if (accounting->gap_since != ABSENT)
        since = number_min(since, accounting->gap_since);
    if (until - since > LONGEST_GAP_MS)
        log_say("asking sacct for the last 31 days only; load earlier jobs with gridlog import");
    accounting->gap_since = number_max(number_min(since, until), until - LONGEST_GAP_MS);
    accounting->gap_until = until;
}

void accounting_add_missed_end(struct accounting *accounting, const struct missed_end *missed,
                               int64_t previous)
{
    VECTOR_PUSH(&accounting->lookups, (struct lookup){.missed = *missed, .previous = previous});
}

void accounting_add_steps(struct accounting *accounting, const struct record *attempt)
{
    const struct missed_end ended = {record_get(attempt, ATTEMPT_JOB),
                                     record_get(attempt, ATTEMPT_SUBMITTED),
                                     record_get(attempt, ATTEMPT_SUBMITTED)};

    if (accounting->lookups.count < MOST_WAITING)
        accounting_add_missed_end(accounting, &ended, NEVER);
}

int64_t accounting_settled_until(const struct accounting *accounting, int64_t at)
{
    if (accounting->gap_since != ABSENT)
        at = number_min(at, accounting->gap_since);
    for (size_t i = 0; i < accounting->lookups.count; i++)
        at = number_min(at, accounting->lookups.items[i].previous);
    return at;
}

static int compare_lookups(const void *a, const void *b)
{
    return number_compare(((const struct lookup *)a)->missed.job,
                          ((const struct lookup *)b)->missed.job);
}

static size_t find_first_lookup(const struct accounting *accounting, int64_t job)
{
    size_t low = 0;

    for (size_t high = accounting->lookups.count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (accounting->lookups.items[middle].missed.job < job)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether any lookup of that sort is about this attempt's job and time. */
static bool resolve_lookups(struct accounting *accounting, const struct record *attempt,
                            bool of_steps)
{
    const int64_t job = record_get(attempt, ATTEMPT_JOB);
    bool is_wanted = false;

    for (size_t i = find_first_lookup(accounting, job);
         i < accounting->lookups.count && accounting->lookups.items[i].missed.job == job; i++) {
        struct lookup *lookup = &accounting->lookups.items[i];
        const bool is_same = lookup->missed.submitted == record_get(attempt, ATTEMPT_SUBMITTED);

        if (record_get(attempt, ATTEMPT_ENDED) < number_floor(lookup->missed.since, SECOND_MS) ||
            (lookup->previous == NEVER) != of_steps || (of_steps && !is_same))
            continue;
        is_wanted = true;
        lookup->is_answered |= lookup->missed.submitted == ABSENT || is_same;
    }
    return is_wanted;
}

/* slurmctld's record takes precedence, and what ended after the poll is left to the next one. */
static bool is_missed_end(const struct snapshot *now, const struct record *attempt)
{
    const struct snapshot_entry *job = snapshot_find_job(now, record_get(attempt, ATTEMPT_JOB));
    const int64_t ended = record_get(attempt, ATTEMPT_ENDED);

    return ended != ABSENT && ended <= now->info.at &&
           (job == NULL ||
            record_get(job->record, ATTEMPT_SUBMITTED) != record_get(attempt, ATTEMPT_SUBMITTED));
}

/* So soon after the end, accounting has every step's size, but perhaps not what each used. */
static void emit_steps(struct accounting *accounting, const struct record *attempt)
{
    static const int kept[] = {
        ATTEMPT_SOURCE,    ATTEMPT_JOB,        ATTEMPT_SUBMITTED, ATTEMPT_COUNT, ATTEMPT_STATE,
        ATTEMPT_ENDED,     ATTEMPT_ARRAY_JOB,  ATTEMPT_HET_JOB,   ATTEMPT_STEPS, ATTEMPT_STEP_TASKS,
        ATTEMPT_STEP_CPUS, ATTEMPT_STEP_NODES, ATTEMPT_SRUN_STEPS};
    struct record steps;

    record_init(&steps, &kind_attempt);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        steps.values[kept[i]] = attempt->values[kept[i]];
    if (record_has(attempt, ATTEMPT_STEPS))
        accounting->emit(accounting->context, &steps);
}

static void take(void *context, struct record *record)
{
    struct accounting *accounting = context;

    if (record->kind != &kind_attempt) {
        accounting->emit(accounting->context, record);
        return;
    }

    const bool wants_steps = resolve_lookups(accounting, record, true);
    if (record_get(record, ATTEMPT_GPUS) == 0)
        record_set(record, ATTEMPT_GPUS_TRACKED, accounting->now->info.tracks_gpus);
    if (is_missed_end(accounting->now, record) &&
        (resolve_lookups(accounting, record, false) || accounting->asks_for_gap))
        accounting->emit(accounting->context, record);
    else if (wants_steps)
        emit_steps(accounting, record);
}

static void drop_finished_lookups(struct accounting *accounting)
{
    size_t kept = 0;

    for (size_t i = 0; i < accounting->lookups.count; i++) {
        const struct lookup *lookup = &accounting->lookups.items[i];

        if (!lookup->is_answered && lookup->tries < MOST_TRIES)
            accounting->lookups.items[kept++] = *lookup;
    }
    accounting->lookups.count = kept;
}

/* The lookups become one gap, which takes no memory however long sacct stays away. */
static void pause_after_failure(struct accounting *accounting, int64_t at, const char *why)
{
    log_say_rarely(&accounting->failure_log, "%s failed, and will be asked again: %s",
                   accounting->program, why);
    if (accounting_settled_until(accounting, NEVER) != NEVER && accounting->lookups.count > 0)
        accounting_add_gap(accounting, accounting_settled_until(accounting, at), at);
    accounting->lookups.count = 0;
    accounting->pause_ms = number_min(2 * accounting->pause_ms + SECOND_MS, LONGEST_PAUSE_MS);
    accounting->paused_until_ms = clock_steady_ms() + accounting->pause_ms;
}

static void finish_query(struct accounting *accounting, const struct snapshot *now)
{
    struct error error;

    accounting->now = now;
    VECTOR_SORT(&accounting->lookups, compare_lookups);
    if (sacct_query_read(&accounting->query, take, accounting, &error)) {
        if (accounting->asks_for_gap)
            accounting->gap_since =
                accounting->query.until < accounting->gap_until ? accounting->query.until : ABSENT;
        drop_finished_lookups(accounting);
        accounting->pause_ms = 0;
        accounting->failure_log = (struct log_pause){0};
    } else {
        pause_after_failure(accounting, now->info.at, error.message);
    }
    captured_child_close(&accounting->query.child);
    accounting->is_running = false;
}

/* Lists the ids of the lookups that are due, and returns the start of their span, or ABSENT. */
static int64_t list_due(struct accounting *accounting, char ids[MOST_IDS * 11 + 1])
{
    const int64_t now_ms = clock_steady_ms();
    int64_t since = TIME_MAX_MS;
    size_t count = 0;

    for (size_t i = 0; i < accounting->lookups.count && count < MOST_IDS; i++) {
        struct lookup *lookup = &accounting->lookups.items[i];

        if (lookup->due_ms > now_ms)
            continue;
        lookup->due_ms = now_ms + (SECOND_MS << lookup->tries++);
        since = number_min(since, lookup->missed.since);
        ids += sprintf(ids, "%s%" PRId64, count++ > 0 ? "," : "", lookup->missed.job);
    }
    return count > 0 ? since : ABSENT;
}

static bool start_query(struct accounting *accounting, int64_t at)
{
    char ids[MOST_IDS * 11 + 1];
    struct error error;

    if (clock_steady_ms() < accounting->paused_until_ms || signals_stop_requested())
        return false;

    const bool for_gap = accounting->gap_since != ABSENT;
    const int64_t since = for_gap ? accounting->gap_since : list_due(accounting, ids);
    if (since == ABSENT)
        return false;
    accounting->asks_for_gap = for_gap;
    accounting->is_running =
        sacct_query_start(&accounting->query, accounting->program, number_min(since, at),
                          for_gap ? number_min(since + SLICE_MS, accounting->gap_until) : at,
                          for_gap ? NULL : ids, &error);
    if (!accounting->is_running)
        pause_after_failure(accounting, at, error.message);
    return accounting->is_running;
}

void accounting_work(struct accounting *accounting, const struct snapshot *now, int64_t ms)
{
    const int64_t until = clock_steady_ms() + ms;

    while ((accounting->is_running || start_query(accounting, now->info.at)) &&
           captured_child_wait(&accounting->query.child, until - clock_steady_ms()))
        finish_query(accounting, now);
}

void accounting_close(struct accounting *accounting)
{
    captured_child_close(&accounting->query.child);
    free(accounting->lookups.items);
    free(accounting);
}
