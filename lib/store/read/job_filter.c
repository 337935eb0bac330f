#include "lib/store/read/job_filter.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/text.h"

void job_filter_add(struct job_filter *filter, enum job_key key, const char *value)
{
    text_list *list = &filter->lists[key];
    size_t place = list->count;

    VECTOR_PUSH(list, NULL);
    for (; place > 0 && strcmp(list->items[place - 1], value) > 0; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = memory_copy_text(value);
}

void job_filter_free(struct job_filter *filter)
{
    for (text_list *list = filter->lists; list < filter->lists + FILTER_KEY_COUNT; list++) {
        for (size_t i = 0; i < list->count; i++)
            free(list->items[i]);
        free((void *)list->items);
    }
}

static int compare_with_item(const void *value, const void *item)
{
    return strcmp(value, *(char *const *)item);
}

bool job_filter_admits(const struct job_filter *filter, enum job_key key, const char *value)
{
    const text_list *list = &filter->lists[key];

    if (list->count == 0 || value == NULL)
        return list->count == 0;
    if (key == FILTER_COMMANDS && filter->means_command != NULL)
        return filter->means_command(filter->context, value);
    for (size_t i = 0; i < list->count && key >= FILTER_NAMES; i++) {
        if (fnmatch(list->items[i], value, 0) == 0)
            return true;
    }
    return bsearch(value, (const void *)list->items, list->count, sizeof *list->items,
                   compare_with_item) != NULL;
}

static bool admits_id(const struct job_filter *filter, const struct attempt_row *attempt)
{
    char raw[NUMBER_TEXT_SIZE];
    char whole[NUMBER_TEXT_SIZE];

    if (job_filter_admits(filter, FILTER_JOBS, attempt->label))
        return true;
    snprintf(raw, sizeof raw, "%" PRId64, attempt->job);
    snprintf(whole, sizeof whole, "%.*s", (int)strcspn(attempt->label, "_+"), attempt->label);
    return attempt->job != ABSENT && (job_filter_admits(filter, FILTER_JOBS, raw) ||
                                      job_filter_admits(filter, FILTER_JOBS, whole));
}

bool job_filter_admits_attempt(const struct job_filter *filter, const struct attempt_row *attempt,
                               int64_t now)
{
    return attempt->settled >= filter->from && attempt->submitted < filter->to &&
           attempt->submitted <= now && job_filter_admits(filter, FILTER_USERS, attempt->owner) &&
           job_filter_admits(filter, FILTER_ACCOUNTS, attempt->account) &&
           job_filter_admits(filter, FILTER_NAMES, attempt->name) && admits_id(filter, attempt) &&
           (filter->search == NULL || text_matches_any_case(filter->search, attempt->name)) &&
           !(filter->omits_claimed && attempt_row_is_claimed(attempt)) &&
           job_filter_admits(filter, FILTER_STATES, attempt_row_state_at(attempt, now));
}

static bool admits_run(const struct job_filter *filter, const struct job_row *row)
{
    return filter->only == ONLY_UNSET || (job_row_ran_between(row, filter->from, filter->to) &&
                                          (filter->only == ONLY_RAN || job_row_has_failed(row)));
}

bool job_filter_admits_row(const struct job_filter *filter, const struct job_row *row)
{
    return admits_run(filter, row) &&
           job_filter_admits(filter, FILTER_PARTITIONS, row->texts[ROW_PARTITION]) &&
           job_filter_admits(filter, FILTER_QOS, row->texts[ROW_QOS]) &&
           job_filter_admits(filter, FILTER_COMMANDS, row->texts[ROW_COMMAND]) &&
           (filter->findings == 0 || (filter->findings & job_row_findings(row)) != 0);
}
