#include "lib/analysis/job_list.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct candidate {
    struct attempt_row *result;
    double rank; /* least first; NAN is last */
    size_t position;
};

struct listing {
    const struct analysis_scope *scope;
    const struct job_filter *filter;
    job_list_visitor *visit;
    void *context;
    int64_t visited;
    bool is_ranking; /* for an order that the store cannot give, the first of two passes */
    VECTOR(struct candidate) candidates;
};

static bool admits(const struct job_filter *filter, enum job_key key, const char *value)
{
    const text_list *list = &filter->lists[key];

    for (size_t i = 0; i < list->count && value != NULL; i++) {
        if (strcmp(list->items[i], value) == 0 ||
            (key >= FILTER_NAMES && fnmatch(list->items[i], value, 0) == 0))
            return true;
    }
    return list->count == 0;
}

static bool admits_id(const struct job_filter *filter, const struct attempt_row *attempt)
{
    char raw[NUMBER_TEXT_SIZE];
    char whole[NUMBER_TEXT_SIZE];

    snprintf(raw, sizeof raw, "%" PRId64, attempt->job);
    snprintf(whole, sizeof whole, "%.*s", (int)strcspn(attempt->label, "_+"), attempt->label);
    return admits(filter, FILTER_JOBS, attempt->label) ||
           (attempt->job != ABSENT &&
            (admits(filter, FILTER_JOBS, raw) || admits(filter, FILTER_JOBS, whole)));
}

static bool matches(const struct job_filter *filter, const struct attempt_row *result, int64_t now)
{
    return result->weight > 0 && admits(filter, FILTER_USERS, result->owner) &&
           admits(filter, FILTER_ACCOUNTS, result->account) &&
           admits(filter, FILTER_NAMES, result->name) && admits_id(filter, result) &&
           admits(filter, FILTER_STATES, attempt_row_state_at(result, now));
}

static bool row_matches(const struct listing *listing, const struct job_analysis *analysis,
                        const struct job_row *row)
{
    const struct job_filter *filter = listing->filter;
    bool has_host = filter->lists[FILTER_HOSTS].count == 0;

    for (size_t i = 0; i < analysis->hosts.count && !has_host; i++)
        has_host = analysis->result->started <= listing->scope->now &&
                   admits(filter, FILTER_HOSTS, analysis->hosts.items[i].name);
    return has_host && admits(filter, FILTER_PARTITIONS, row->texts[ROW_PARTITION]) &&
           admits(filter, FILTER_QOS, row->texts[ROW_QOS]) &&
           admits(filter, FILTER_COMMANDS, row->texts[ROW_COMMAND]) &&
           (filter->findings == 0 || (filter->findings & job_row_findings(row)) != 0);
}

static double rank(const struct listing *listing, const struct job_row *row)
{
    static const enum job_row_number keys[] = {ROW_EFFICIENCY_PCT, ROW_WASTE,   ROW_CPU_PCT,
                                               ROW_MEM_PCT,        ROW_GPU_PCT, ROW_TIME_PCT,
                                               ROW_ENERGY_J};

    return (listing->filter->is_reversed ? 1 : -1) *
           job_row_get(row, keys[listing->filter->order - JOBS_BY_EFFICIENCY]);
}

static bool add_job(void *context, const struct attempt_row *result)
{
    struct listing *listing = context;
    const struct job_filter *filter = listing->filter;
    const size_t position = listing->candidates.count;
    bool goes_on = true;

    if (!matches(filter, result, listing->scope->now))
        return true;

    struct job_analysis *analysis = job_analysis_open(listing->scope, result);
    const struct job_row row = job_figures_of(analysis, listing->scope->thresholds);
    if (row_matches(listing, analysis, &row)) {
        if (!listing->is_ranking)
            goes_on = listing->visit(listing->context, analysis, &row) &&
                      ++listing->visited != filter->limit;
        else
            VECTOR_PUSH(&listing->candidates, (struct candidate){attempt_row_copy(result),
                                                                 rank(listing, &row), position});
    }
    job_analysis_close(analysis);
    return goes_on;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = (a->rank > b->rank) - (a->rank < b->rank);

    order = order != 0 ? order : !isnan(b->rank) - !isnan(a->rank);
    return order != 0 ? order : number_compare((int64_t)a->position, (int64_t)b->position);
}

void job_list_visit(const struct analysis_scope *scope, const struct job_filter *filter,
                    job_list_visitor *visit, void *context)
{
    struct listing listing = {scope, filter, visit, context, 0, filter->order > JOBS_BY_ID, {0}};
    const int order = listing.is_ranking ? JOBS_BY_SUBMITTED : filter->order;
    const struct job_choice choice = {scope->cluster,     filter->from,        filter->to,
                                      scope->now,         scope->polled_until, order,
                                      filter->is_reversed};
    bool goes_on = true;

    jobs_visit(scope->store, &choice, add_job, &listing);
    listing.is_ranking = false;
    VECTOR_SORT(&listing.candidates, compare_candidates);
    for (size_t i = 0; i < listing.candidates.count; i++) {
        goes_on = goes_on && add_job(&listing, listing.candidates.items[i].result);
        free(listing.candidates.items[i].result);
    }
    free(listing.candidates.items);
}

static bool note_job(void *is_known, const struct job_analysis *analysis, const struct job_row *row)
{
    (void)analysis;
    (void)row;
    *(bool *)is_known = true;
    return false;
}

bool job_list_knows(const struct analysis_scope *scope, enum job_key key, const char *value)
{
    struct job_filter filter = {.to = NEVER, .limit = 1};
    bool is_known = false;

    job_filter_add(&filter, key, value);
    job_list_visit(scope, &filter, note_job, &is_known);
    job_filter_free(&filter);
    return is_known;
}
