#include "lib/analysis/job_list.h"

#include <fnmatch.h>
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
    analysis_visitor *visit;
    void *context;
    bool is_ranking; /* for an order that the store cannot give, the first of two passes */
    VECTOR(struct candidate) candidates;
};

static bool matches(const struct job_filter *filter, const struct attempt_row *result, int64_t now)
{
    bool in_state = filter->states.count == 0;

    for (size_t i = 0; i < filter->states.count; i++)
        in_state =
            in_state || strcmp(attempt_row_state_at(result, now), filter->states.items[i]) == 0;
    return in_state && result->weight > 0 &&
           (filter->user == NULL || strcmp(filter->user, result->owner) == 0) &&
           (filter->account == NULL || strcmp(filter->account, result->account) == 0) &&
           (filter->name == NULL || strcmp(filter->name, result->name) == 0 ||
            fnmatch(filter->name, result->name, 0) == 0);
}

static bool ran_on_admitted_host(const struct listing *listing, const struct attempt_row *result)
{
    bool is_admitted = false;
    grid_hosts hosts = {0};

    if (result->started <= listing->scope->now)
        jobs_read_hosts(listing->scope->store, result, &hosts);
    for (size_t i = 0; i < hosts.count && !is_admitted; i++)
        is_admitted = listing->filter->admits_host(listing->context, hosts.items[i].name);
    grid_free_hosts(&hosts);
    return is_admitted;
}

static double rank(const struct listing *listing, const struct job_analysis *analysis)
{
    const struct thresholds *thresholds = listing->scope->thresholds;
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const double sign = listing->filter->is_reversed ? 1 : -1;

    if (listing->filter->order == JOBS_BY_EFFICIENCY)
        return sign * job_stats_efficiency_pct(&analysis->stats, thresholds);
    return diagnosis->is_judged ? sign * diagnosis_weigh(thresholds, diagnosis->wasted_core_hours,
                                                         diagnosis->wasted_gpu_hours)
                                : NAN;
}

static bool add_job(void *context, const struct attempt_row *result)
{
    struct listing *listing = context;
    const struct job_filter *filter = listing->filter;
    const size_t position = listing->candidates.count;
    bool goes_on = true;

    if (!matches(filter, result, listing->scope->now) ||
        (filter->admits_result != NULL && !filter->admits_result(listing->context, result)) ||
        (filter->admits_host != NULL && !ran_on_admitted_host(listing, result)))
        return true;

    struct job_analysis *analysis = job_analysis_open(listing->scope, result);
    if (filter->findings == 0 || (filter->findings & analysis->diagnosis.found) != 0) {
        if (!listing->is_ranking)
            goes_on = listing->visit(listing->context, analysis);
        else
            VECTOR_PUSH(
                &listing->candidates,
                (struct candidate){attempt_row_copy(result), rank(listing, analysis), position});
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
                    analysis_visitor *visit, void *context)
{
    struct listing listing = {scope, filter, visit, context, filter->order > JOBS_BY_ID, {0}};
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
