/* Answers the query `jobs`: the list of those selected, with its total and its arrays if asked. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/usage/applications.h"
#include "lib/store/read/ticks.h"
#include "lib/store/read/usage.h"
#include "query/api/job/job_json.h"
#include "query/api/selection.h"

#define DEFAULT_LIMIT 100

/* The tasks of an array take no room in the limit, so the store is asked again for more. */
#define LIMIT_GROWTH 16

struct folded_array {
    int64_t submission;
    int64_t id;
    int64_t position;   /* how many of `jobs` come before it */
    json_object *entry; /* of its first task in the order, until the sum is put there */
    struct job_sum sum;
};

struct listing {
    struct analysis_scope scope;
    const struct request *request;
    json_object *reply;
    int64_t limit;
    bool folds;
    bool reads_to_end; /* for the rest of its arrays' tasks */

    int64_t visited;
    int64_t to_skip; /* which an earlier visit took */
    int64_t singles;
    bool has_more;
    struct job_sum total;
    VECTOR(struct folded_array *) arrays;
    void *by_submission; /* a tsearch tree, which owns the arrays */
};

static int compare_arrays(const void *left, const void *right)
{
    return number_compare(*(const int64_t *)left, *(const int64_t *)right);
}

static struct folded_array *find_array(const struct listing *listing,
                                       const struct job_analysis *analysis)
{
    void **found = tfind(&analysis->result->submission, &listing->by_submission, compare_arrays);

    return found != NULL ? *found : NULL;
}

static json_object *describe(const struct listing *listing, const struct job_analysis *analysis,
                             const struct job_row *row)
{
    json_object *entry = result_describe(analysis, listing->scope.now);

    job_brief_put(listing->request, row, entry);
    return entry;
}

static void add_row(struct listing *listing, const struct job_analysis *analysis,
                    const struct job_row *row)
{
    const int64_t id = listing->folds && analysis->result->job != ABSENT && analysis->record != NULL
                           ? record_get(analysis->record, ATTEMPT_ARRAY_JOB)
                           : ABSENT;

    if (id == ABSENT) {
        listing->singles++;
        job_sum_add(&listing->total, analysis, row);
        reply_append(reply_get(listing->reply, "jobs"), describe(listing, analysis, row));
        request_flush_rows(listing->request, listing->scope.store, listing->reply, "jobs");
        return;
    }

    struct folded_array *array = memory_zeroed(1, sizeof *array);
    *array = (struct folded_array){analysis->result->submission, id, listing->singles,
                                   .entry = describe(listing, analysis, row)};
    job_sum_add(&array->sum, analysis, row);
    memory_check(tsearch(array, &listing->by_submission, compare_arrays));
    VECTOR_PUSH(&listing->arrays, array);
}

static bool add_to_array(void *listing, const struct job_analysis *analysis,
                         const struct job_row *row)
{
    struct folded_array *array = find_array(listing, analysis);

    if (array != NULL)
        job_sum_add(&array->sum, analysis, row);
    return true;
}

static bool list_job(void *context, const struct job_analysis *analysis, const struct job_row *row)
{
    struct listing *listing = context;

    if (listing->visited++ < listing->to_skip)
        return true;
    if (find_array(listing, analysis) != NULL)
        return add_to_array(listing, analysis, row);
    if (listing->limit > 0 && listing->singles + (int64_t)listing->arrays.count == listing->limit) {
        listing->has_more = true;
        return listing->reads_to_end;
    }
    add_row(listing, analysis, row);
    return true;
}

/* Tasks of the listed arrays can lie anywhere after the end of the list. */
static void sum_arrays_anew(struct listing *listing, struct job_filter *filter)
{
    char id[NUMBER_TEXT_SIZE];

    for (size_t i = 0; i < listing->arrays.count; i++) {
        job_sum_free(&listing->arrays.items[i]->sum);
        number_format(id, listing->arrays.items[i]->id, 0);
        job_filter_add(filter, FILTER_JOBS, id);
    }
    filter->limit = 0;
    filter->order = JOBS_BY_SUBMITTED;
    job_list_visit(&listing->scope, filter, add_to_array, listing);
}

static void list_jobs(struct listing *listing, struct job_filter *filter)
{
    listing->reads_to_end = listing->folds && filter->lists[FILTER_JOBS].count > 0;
    filter->limit = listing->limit > 0 && listing->limit < INT32_MAX && !listing->reads_to_end
                        ? listing->limit + 1
                        : 0;
    for (;; filter->limit *= LIMIT_GROWTH) {
        listing->to_skip = listing->visited;
        listing->visited = 0;
        job_list_visit(&listing->scope, filter, list_job, listing);
        if (listing->has_more || filter->limit == 0 || listing->visited < filter->limit)
            break;
    }
    if (listing->has_more && listing->arrays.count > 0 && !listing->reads_to_end)
        sum_arrays_anew(listing, filter);
}

static void put_arrays(struct listing *listing)
{
    json_object *entries = reply_put(listing->reply, "arrays", reply_array());

    for (size_t i = 0; i < listing->arrays.count; i++) {
        struct folded_array *array = listing->arrays.items[i];

        reply_put(reply_append(entries, array->entry), "position", reply_number(array->position));
        if (array->sum.rows > 1)
            job_sum_put_array(&array->sum, array->id, array->entry);
        job_sum_merge(&listing->total, &array->sum);
        job_sum_free(&array->sum);
    }
    tdestroy(listing->by_submission, free);
    free((void *)listing->arrays.items);
}

json_object *jobs_begin_reply(struct store *store, const struct request *request,
                              struct analysis_scope *scope, struct error *error)
{
    *scope = (struct analysis_scope){store, .now = request->now, .thresholds = request->thresholds};

    if (!applications_check(request->applications, error))
        return NULL;

    json_object *reply = request_cluster(store, request, &scope->cluster, error);
    if (reply != NULL)
        scope->polled_until = ticks_polled_until(store, scope->cluster, request->now);
    return reply;
}

/* Text is found anywhere in a name, unless it has a wildcard of its own. Free it. */
static char *make_search_pattern(const char *text)
{
    if (text == NULL || strpbrk(text, "*?") != NULL)
        return text != NULL ? memory_copy_text(text) : NULL;

    char *pattern = memory_zeroed(2 * strlen(text) + sizeof "**", 1);
    char *end = stpcpy(pattern, "*");
    for (; *text != '\0'; text++) {
        if (strchr("[\\", *text) != NULL)
            *end++ = '\\';
        *end++ = *text;
    }
    *end = '*';
    return pattern;
}

static bool read_only(const struct request *request, struct job_filter *filter, struct error *error)
{
    static const char *const names[] = {"ran", "failed", NULL};
    int choice = -1;
    const bool is_valid = request_choice(request, "only", names, &choice, error);

    filter->only = (enum job_only)(ONLY_RAN + choice);
    if (filter->only != ONLY_UNSET)
        filter->to = number_min(filter->to, request->now);
    return is_valid;
}

json_object *read_jobs(struct store *store, const struct request *request, struct error *error)
{
    char *search = make_search_pattern(request_text(request, "search"));
    struct job_filter filter = {
        .to = NEVER, .search = search, .is_reversed = request_text(request, "reverse") != NULL};
    struct listing listing = {
        .request = request, .limit = DEFAULT_LIMIT, .folds = request_text(request, "fold") != NULL};

    if (selection_read(request, &filter, error) && read_only(request, &filter, error) &&
        request_choice(request, "sort", job_order_names, (int *)&filter.order, error) &&
        request_count(request, "limit", &listing.limit, error))
        listing.reply = jobs_begin_reply(store, request, &listing.scope, error);
    if (listing.reply != NULL) {
        filter.omits_claimed =
            filter.only != ONLY_UNSET && usage_has_scheduler(store, listing.scope.cluster);
        reply_put(listing.reply, "jobs", reply_array());
        list_jobs(&listing, &filter);
        reply_put(listing.reply, "has_more", json_object_new_boolean(listing.has_more));
        if (listing.folds)
            put_arrays(&listing);
        if (request_text(request, "total") != NULL)
            job_sum_put(&listing.total, reply_put(listing.reply, "total", reply_object()));
        selection_describe(&listing.scope, request, listing.total.rows > 0, listing.reply);
    }
    job_sum_free(&listing.total);
    job_filter_free(&filter);
    free(search);
    return listing.reply;
}
