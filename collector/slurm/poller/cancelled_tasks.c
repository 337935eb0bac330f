#include "collector/slurm/poller/cancelled_tasks.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/sacct/array.h"

/* An array whose list of waiting tasks has changed. */
struct array {
    const struct snapshot_entry *was;
    const struct snapshot_entry *is;
    VECTOR(bool) is_lost; /* by task id */
};

static void mark_lost(void *context, int64_t task)
{
    struct array *array = context;

    while (array->is_lost.count <= (size_t)task)
        VECTOR_PUSH(&array->is_lost, false);
    array->is_lost.items[task] = true;
}

static void mark_found(void *context, int64_t task)
{
    struct array *array = context;

    if (task >= 0 && (size_t)task < array->is_lost.count)
        array->is_lost.items[task] = false;
}

static const char *waiting_tasks(const struct snapshot_entry *job)
{
    return record_get_text(job->record, ATTEMPT_ARRAY_TASKS);
}

static bool has_changed(const struct snapshot_entry *was, const struct snapshot_entry *is)
{
    return is != NULL && waiting_tasks(was) != NULL &&
           record_get(was->record, ATTEMPT_ENDED) == ABSENT &&
           record_get(is->record, ATTEMPT_ARRAY_JOB) == record_get(was->record, ATTEMPT_JOB) &&
           strcmp(waiting_tasks(was), text_or_empty(waiting_tasks(is))) != 0;
}

static int compare_id(const void *id, const void *array)
{
    const struct snapshot_entry *was = ((const struct array *)array)->was;

    return number_compare(*(const int64_t *)id, record_get(was->record, ATTEMPT_JOB));
}

static void find_started_tasks(const struct snapshot *now, struct array *arrays, size_t count)
{
    for (size_t i = 0; count > 0 && i < now->jobs.count; i++) {
        const struct record *job = now->jobs.items[i].record;
        const int64_t id = record_get(job, ATTEMPT_ARRAY_JOB);
        struct array *array = bsearch(&id, arrays, count, sizeof *arrays, compare_id);

        if (array != NULL)
            mark_found(array, record_get(job, ATTEMPT_ARRAY_TASK));
    }
}

static void report(const struct array *array, int64_t at, attempt_lines_sink *emit, void *context)
{
    /* An emptied record stands for one of its tasks, as it does for whoever sees it later. */
    int64_t count = (array->is->flags & ENTRY_EMPTIED) != 0 ? -1 : 0;
    int64_t least = ABSENT;
    struct record attempt;

    for (size_t task = array->is_lost.count; task-- > 0;) {
        if (array->is_lost.items[task]) {
            least = (int64_t)task;
            count++;
        }
    }
    if (count <= 0)
        return;
    snapshot_entry_open(array->was, &attempt);
    record_set_text(&attempt, ATTEMPT_SOURCE, SOURCE_INFERRED);
    record_set_text(&attempt, ATTEMPT_STATE, "CANCELLED");
    record_set_text(&attempt, ATTEMPT_REASON, NULL);
    record_set_text(&attempt, ATTEMPT_ARRAY_TASKS, NULL);
    record_set(&attempt, ATTEMPT_ARRAY_TASK, count == 1 ? least : ABSENT);
    record_set(&attempt, ATTEMPT_INACTIVE, ABSENT);
    record_set(&attempt, ATTEMPT_SPLIT, least);
    record_set(&attempt, ATTEMPT_COUNT, count);
    record_set(&attempt, ATTEMPT_ENDED, at);
    emit(context, &attempt);
}

void cancelled_tasks_report(const struct snapshot *before, const struct snapshot *now,
                            attempt_lines_sink *emit, void *context)
{
    VECTOR(struct array) arrays = {0};

    for (size_t i = 0; i < before->jobs.count; i++) {
        struct array array = {.was = &before->jobs.items[i]};

        array.is = snapshot_find_job(now, record_get(array.was->record, ATTEMPT_JOB));
        if (!has_changed(array.was, array.is))
            continue;
        array_visit_tasks(waiting_tasks(array.was), mark_lost, &array);
        array_visit_tasks(waiting_tasks(array.is), mark_found, &array);
        VECTOR_PUSH(&arrays, array);
    }
    find_started_tasks(now, arrays.items, arrays.count);
    for (size_t i = 0; i < arrays.count; i++) {
        report(&arrays.items[i], now->info.at, emit, context);
        free(arrays.items[i].is_lost.items);
    }
    free(arrays.items);
}
