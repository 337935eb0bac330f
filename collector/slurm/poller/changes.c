#include "collector/slurm/poller/changes.h"

#include <stdlib.h>
#include <string.h>

#include "collector/slurm/poller/cancelled_tasks.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

/* What a job's record no longer tells, or tells of its next attempt, while it is completing. */
static const int run_fields[] = {ATTEMPT_ELIGIBLE, ATTEMPT_STARTED, ATTEMPT_SUSPENDED_S,
                                 ATTEMPT_NODE_LIST};
static const int end_fields[] = {ATTEMPT_ENDED, ATTEMPT_EXIT_CODE, ATTEMPT_SIGNAL};
static const int allocation_fields[] = {ATTEMPT_NODES, ATTEMPT_CPUS,         ATTEMPT_MEM_BYTES,
                                        ATTEMPT_GPUS,  ATTEMPT_GPUS_TRACKED, ATTEMPT_GPU_SHARES};

static void clear(struct record *record, const int *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        record->values[fields[i]] = (struct value){.number = ABSENT};
}

static int64_t get(const struct snapshot_entry *entry, int field)
{
    return record_get(entry->record, field);
}

static bool is_in_state(const struct snapshot_entry *job, const char *state)
{
    return strcmp(record_get_text(job->record, ATTEMPT_STATE), state) == 0;
}

static bool has_ended(const struct snapshot_entry *job)
{
    const char *state = record_get_text(job->record, ATTEMPT_STATE);

    return (job->flags & ENTRY_COMPLETING) == 0 &&
           attempt_find_state(state)->phase == ATTEMPT_IS_ENDED;
}

static bool differ(const struct record *a, const struct record *b)
{
    for (size_t i = 0; i < a->kind->field_count; i++) {
        const struct value *x = &a->values[i];
        const struct value *y = &b->values[i];

        if (a->kind->fields[i].is_text ? strcmp(text_or_empty(x->text), text_or_empty(y->text)) != 0
                                       : x->number != y->number)
            return true;
    }
    return false;
}

static void open_as_stated(const struct snapshot_entry *job, struct record *attempt)
{
    snapshot_entry_open(job, attempt);
    if ((job->flags & ENTRY_COMPLETING) != 0) {
        record_set_text(attempt, ATTEMPT_STATE, "COMPLETING");
        clear(attempt, end_fields, COUNT_OF(end_fields));
    }
}

/* Fills a job's gaps from the same attempt as it was before, if that is not NULL. */
static void inherit(struct snapshot_entry *job, const struct snapshot_entry *was, int64_t at)
{
    const bool lacks_end = has_ended(job) && get(job, ATTEMPT_ENDED) == ABSENT;
    const bool lacks_run = was != NULL && (job->flags & ENTRY_COMPLETING) != 0;
    struct record attempt;

    if (!lacks_end && !lacks_run)
        return;
    snapshot_entry_open(job, &attempt);
    if (lacks_end)
        record_set(&attempt, ATTEMPT_ENDED,
                   was != NULL && has_ended(was) ? get(was, ATTEMPT_ENDED) : at);
    for (size_t i = 0; lacks_run && i < COUNT_OF(run_fields); i++) {
        struct value *value = &attempt.values[run_fields[i]];

        if (value->text == NULL && value->number == ABSENT)
            *value = was->record->values[run_fields[i]];
    }

    struct record *whole = record_copy(&attempt);
    free(job->record);
    job->record = whole;
}

static void report_missed_end(const struct changes *changes, int64_t job, int64_t submitted,
                              int64_t since)
{
    changes->on_missed_end(changes->context, &(struct missed_end){job, submitted, since});
}

static void report_missed_end_of(const struct changes *changes, const struct snapshot_entry *was)
{
    const int64_t submitted = get(was, ATTEMPT_SUBMITTED);

    report_missed_end(changes, get(was, ATTEMPT_JOB), submitted, submitted);
}

static void infer_end(const struct changes *changes, struct record *attempt, const char *state,
                      int64_t ended)
{
    clear(attempt, end_fields, COUNT_OF(end_fields));
    record_set_text(attempt, ATTEMPT_SOURCE, SOURCE_INFERRED);
    record_set_text(attempt, ATTEMPT_STATE, state);
    record_set_text(attempt, ATTEMPT_REASON, NULL);
    record_set(attempt, ATTEMPT_INACTIVE, ABSENT);
    record_set(attempt, ATTEMPT_ENDED, ended);
    changes->emit(changes->context, attempt);
}

/* Makes the attempt before this one, of which only the submit time is known. */
static void open_earlier(const struct snapshot_entry *job, const struct snapshot_entry *origin,
                         struct record *attempt)
{
    snapshot_entry_open(job, attempt);
    clear(attempt, run_fields, COUNT_OF(run_fields));
    clear(attempt, allocation_fields, COUNT_OF(allocation_fields));
    record_set(attempt, ATTEMPT_SUBMITTED, get(origin, ATTEMPT_SUBMITTED));
    record_set(attempt, ATTEMPT_RESTARTS, get(origin, ATTEMPT_RESTARTS));
}

struct search {
    const struct snapshot *snapshot;
    bool found;
};

static void look_for_down_node(void *context, const char *name)
{
    struct search *search = context;
    const struct snapshot_entry *node = snapshot_find_node(search->snapshot, name);

    search->found |= node != NULL && (node->flags & ENTRY_DOWN) != 0;
}

static const char *guess_why_requeued(const struct changes *changes,
                                      const struct snapshot_entry *was)
{
    const char *nodes = record_get_text(was->record, ATTEMPT_NODE_LIST);
    struct search search = {changes->now, false};
    struct error ignored;

    if ((was->flags & ENTRY_PREEMPTED) != 0)
        return "PREEMPTED";
    if (nodes != NULL && hostlist_expand(nodes, look_for_down_node, &search, &ignored) &&
        search.found)
        return "NODE_FAIL";
    return "REQUEUED";
}

/* Slurm counts restarts in 16 bits, which a job of scrontab's can use up. */
static int count_requeues(const struct snapshot_entry *was, const struct snapshot_entry *job)
{
    return (int16_t)(uint16_t)(get(job, ATTEMPT_RESTARTS) - get(was, ATTEMPT_RESTARTS));
}

/* False for another job that was given the same id. */
static bool is_successor(const struct snapshot_entry *job, const struct snapshot_entry *was)
{
    const int requeues = count_requeues(was, job);

    return requeues > 0 || (requeues == 0 && (job->flags & ENTRY_RESIZED) != 0 && !has_ended(was));
}

static void close_superseded(const struct changes *changes, const struct snapshot_entry *was,
                             const struct snapshot_entry *job)
{
    const int requeues = count_requeues(was, job);
    struct record attempt;

    if (has_ended(was)) {
        if (requeues > 1)
            report_missed_end(changes, get(job, ATTEMPT_JOB), ABSENT, changes->before->info.at);
        return;
    }
    if (record_get_text(was->record, ATTEMPT_ARRAY_TASKS) != NULL)
        open_earlier(job, was, &attempt);
    else
        snapshot_entry_open(was, &attempt);
    infer_end(changes, &attempt, requeues == 0 ? "RESIZING" : guess_why_requeued(changes, was),
              get(job, ATTEMPT_SUBMITTED));
    report_missed_end_of(changes, was);
}

/*
 * slurmctld counts MinJobAge from a job's end time. That lies in the past for a job that is
 * completing, or that ends while it is suspended, so these can be forgotten between any two polls.
 */
static void close_forgotten(const struct changes *changes, const struct snapshot_entry *was)
{
    const bool was_completing = (was->flags & ENTRY_COMPLETING) != 0;
    struct record attempt;

    if (has_ended(was))
        return;
    report_missed_end_of(changes, was);
    if (!changes->is_continuous || is_in_state(was, "SUSPENDED"))
        return;
    snapshot_entry_open(was, &attempt);
    if (!was_completing) {
        infer_end(changes, &attempt, ATTEMPT_VANISHED, changes->now->info.at);
    } else if (get(was, ATTEMPT_ENDED) != ABSENT) {
        record_set_text(&attempt, ATTEMPT_SOURCE, SOURCE_INFERRED);
        changes->emit(changes->context, &attempt);
    }
}

static bool is_first_attempt(const struct snapshot_entry *job)
{
    return get(job, ATTEMPT_RESTARTS) == 0 && (job->flags & ENTRY_RESIZED) == 0;
}

/* For a job that is first seen after a requeue. An array's task was submitted with its array. */
static void close_unseen(const struct changes *changes, const struct snapshot_entry *job)
{
    const struct snapshot_entry *array =
        snapshot_find_job(changes->before, get(job, ATTEMPT_ARRAY_JOB));
    struct record attempt;

    if (array == NULL)
        array = snapshot_find_job(changes->now, get(job, ATTEMPT_ARRAY_JOB));
    if (array != NULL && is_first_attempt(array) &&
        get(array, ATTEMPT_SUBMITTED) < get(job, ATTEMPT_SUBMITTED)) {
        open_earlier(job, array, &attempt);
        infer_end(changes, &attempt, get(job, ATTEMPT_RESTARTS) > 0 ? "REQUEUED" : "RESIZING",
                  get(job, ATTEMPT_SUBMITTED));
    }
    report_missed_end(changes, get(job, ATTEMPT_JOB), ABSENT, changes->before->info.at);
}

/* Returns the same attempt as it was before, if there is one. */
static const struct snapshot_entry *close_earlier(const struct changes *changes,
                                                  const struct snapshot_entry *job)
{
    const struct snapshot_entry *was = snapshot_find_job(changes->before, get(job, ATTEMPT_JOB));

    if (was == NULL) {
        if (changes->before != NULL && !is_first_attempt(job))
            close_unseen(changes, job);
    } else if (get(was, ATTEMPT_SUBMITTED) == get(job, ATTEMPT_SUBMITTED)) {
        return was;
    } else if (is_successor(job, was)) {
        close_superseded(changes, was, job);
    } else {
        close_forgotten(changes, was);
    }
    return NULL;
}

static void report_job(const struct changes *changes, struct snapshot_entry *job)
{
    const struct snapshot_entry *was = close_earlier(changes, job);
    struct record attempt;
    struct record stated;

    inherit(job, was, changes->now->info.at);
    if (changes->on_end != NULL && has_ended(job) && (was == NULL || !has_ended(was)))
        changes->on_end(changes->context, job->record);
    open_as_stated(job, &attempt);
    if (was != NULL && !changes->restates_all) {
        open_as_stated(was, &stated);
        if (!differ(&attempt, &stated))
            return;
    }
    if (was != NULL && get(was, ATTEMPT_INACTIVE) == 0 && get(job, ATTEMPT_INACTIVE) == 1)
        record_set(&attempt, ATTEMPT_UNSENT_SINCE,
                   number_max(get(was, ATTEMPT_ELIGIBLE), get(was, ATTEMPT_SUBMITTED)));
    changes->emit(changes->context, &attempt);
}

static void report_node(const struct changes *changes, const struct snapshot_entry *node)
{
    const struct snapshot_entry *was =
        snapshot_find_node(changes->before, record_get_text(node->record, LISTING_NODE));
    struct record listing;

    if (changes->restates_all || was == NULL || differ(node->record, was->record)) {
        snapshot_entry_open(node, &listing);
        changes->emit(changes->context, &listing);
    }
}

static void report_missing(const struct changes *changes)
{
    const struct snapshot *before = changes->before;
    struct record listing;

    for (size_t i = 0; i < before->jobs.count; i++) {
        if (snapshot_find_job(changes->now, get(&before->jobs.items[i], ATTEMPT_JOB)) == NULL)
            close_forgotten(changes, &before->jobs.items[i]);
    }
    for (size_t i = 0; changes->now->info.is_complete && i < before->nodes.count; i++) {
        const char *name = record_get_text(before->nodes.items[i].record, LISTING_NODE);

        if (snapshot_find_node(changes->now, name) != NULL)
            continue;
        record_init(&listing, &kind_listing);
        record_set_text(&listing, LISTING_NODE, name);
        record_set(&listing, LISTING_LISTED, 0);
        changes->emit(changes->context, &listing);
    }
}

void changes_report(const struct changes *changes)
{
    const struct snapshot *now = changes->now;

    for (size_t i = 0; i < now->jobs.count; i++)
        report_job(changes, &now->jobs.items[i]);
    for (size_t i = 0; i < now->nodes.count; i++)
        report_node(changes, &now->nodes.items[i]);
    if (changes->before == NULL)
        return;
    report_missing(changes);
    if (changes->is_continuous)
        cancelled_tasks_report(changes->before, now, changes->emit, changes->context);
}
