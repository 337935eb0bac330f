/* Sorts the tasks of an array by the keys of `jobs --sort`. */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/lists/job_page.h"
#include "lib/store/read/job_choice.h"
#include "query/api/job/job_json.h"

struct ranked_task {
    int64_t key;
    int sign;
    struct attempt_row *attempt;
};

static struct job_row *judge(void *scope, const struct job_entry *entry)
{
    struct job_analysis *analysis = job_analysis_open(scope, entry->attempt);
    const struct job_row row =
        job_figures_of(analysis, ((const struct analysis_scope *)scope)->thresholds);
    struct job_row *copy = job_row_copy(&row);

    job_analysis_close(analysis);
    return copy;
}

static void add_rows(const struct analysis_scope *scope, job_entries *entries)
{
    struct analysis_scope own = *scope;
    const struct usable_rows usable = job_rows_find_usable(
        scope->store, scope->cluster, job_page_rules(scope->thresholds), scope->now);

    job_rows_read_usable(scope->store, &usable, entries);
    for (size_t done = 0, length; done < entries->count; done += length) {
        length = job_page_length(entries->items + done, entries->count - done);
        job_page_judge(scope->store, entries->items + done, length, scope->now, judge, &own);
    }
    free(usable.stale.items);
}

/* A task that lacks the key is last in any case. */
static int compare_tasks(const void *left, const void *right)
{
    const struct ranked_task *a = left;
    const struct ranked_task *b = right;

    if ((a->key == ABSENT) != (b->key == ABSENT))
        return a->key == ABSENT ? 1 : -1;

    int order = number_compare(a->key, b->key);
    order = order != 0 ? order : strverscmp(a->attempt->label, b->attempt->label);
    order = order != 0 ? order : number_compare(a->attempt->submitted, b->attempt->submitted);
    return a->sign * order;
}

void job_tasks_sort(const struct analysis_scope *scope, const struct job_filter *filter,
                    attempt_rows *tasks)
{
    const struct job_choice choice = {filter, &(struct usable_rows){.now = scope->now},
                                      scope->polled_until, false};
    VECTOR(struct ranked_task) ranked = {0};
    job_entries entries = {0};

    for (size_t i = 0; i < tasks->count; i++)
        VECTOR_PUSH(&entries, (struct job_entry){scope->cluster, .attempt = tasks->items[i]});
    if (job_choice_row_key(filter->order) != ROW_NUMBER_COUNT)
        add_rows(scope, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        /* Raw ids are not in the order of the tasks' numbers. */
        const int64_t key =
            filter->order == JOBS_BY_ID ? 0 : job_choice_place(&choice, &entries.items[i]).key;

        VECTOR_PUSH(&ranked,
                    (struct ranked_task){key, filter->is_reversed ? 1 : -1, tasks->items[i]});
        free(entries.items[i].row);
    }
    VECTOR_SORT(&ranked, compare_tasks);
    for (size_t i = 0; i < ranked.count; i++)
        tasks->items[i] = ranked.items[i].attempt;
    free(ranked.items);
    free(entries.items);
}
