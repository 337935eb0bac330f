#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/store/read/ticks.h"
#include "query/api/figures.h"
#include "query/api/reads.h"
#include "query/api/result.h"

#define DEFAULT_LIMIT 100
#define MAX_JOBS 100000

/* Orders that the store cannot give, since they depend on the thresholds. */
enum { BY_EFFICIENCY = JOBS_BY_ID + 1, BY_WASTE };

struct candidate {
    struct result *result;
    double rank; /* least first; NAN is last */
    size_t position;
};

struct listing {
    struct inquiry inquiry;
    struct job_choice choice;
    const char *user;
    const char *account;
    const char *name;
    VECTOR(const char *) states;
    struct host_filter hosts;
    uint64_t findings; /* a bit for each rule; 0 takes jobs without any too */
    int order;
    VECTOR(struct candidate) candidates;
    int64_t limit;
    json_object *jobs;
    bool has_more;
};

static bool read_states(const struct request *request, struct listing *listing, struct error *error)
{
    size_t position = 0;

    for (const char *list; (list = request_next(request, "state", &position)) != NULL;) {
        do {
            char *word = memory_check(strndup(list, strcspn(list, ", ")));
            const struct attempt_state *state = attempt_find_state(word);
            const bool is_known = state != NULL || strcasecmp(word, RESULT_END_MISSED) == 0 ||
                                  error_set(error,
                                            "--state: '%s' is not a job state, such as pending, "
                                            "running, completed, failed or timeout",
                                            word);

            list += strlen(word);
            list += strspn(list, ", ");
            free(word);
            if (!is_known)
                return false;
            VECTOR_PUSH(&listing->states, state != NULL ? state->name : RESULT_END_MISSED);
        } while (*list != '\0');
    }
    return true;
}

static bool refuse_finding(const char *word, struct error *error)
{
    char names[sizeof error->message / 2] = "any";

    for (int i = 0; i < RULE_COUNT; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s",
                 diagnosis_rules[i]->name);
    return error_set(error, "--finding: '%s' is not one of %s", word, names);
}

static bool read_findings(const struct request *request, struct listing *listing,
                          struct error *error)
{
    size_t position = 0;

    for (const char *list; (list = request_next(request, "finding", &position)) != NULL;) {
        do {
            char word[64];

            snprintf(word, sizeof word, "%.*s", (int)strcspn(list, ", "), list);
            if (strcasecmp(word, "any") == 0)
                listing->findings = UINT64_MAX;
            else if (diagnosis_find_rule(word) >= 0)
                listing->findings |= UINT64_C(1) << diagnosis_find_rule(word);
            else
                return refuse_finding(word, error);
            list += strlen(word);
            list += strspn(list, ", ");
        } while (*list != '\0');
    }
    return true;
}

static bool read_choice(const struct request *request, struct listing *listing, struct error *error)
{
    static const char *const orders[] = {[JOBS_BY_SUBMITTED] = "submitted",
                                         [JOBS_BY_STARTED] = "started",
                                         [JOBS_BY_ENDED] = "ended",
                                         [JOBS_BY_ELAPSED] = "elapsed",
                                         [JOBS_BY_CPUS] = "cpus",
                                         [JOBS_BY_CORE_TIME] = "core_seconds",
                                         [JOBS_BY_ID] = "id",
                                         [BY_EFFICIENCY] = "efficiency",
                                         [BY_WASTE] = "waste",
                                         NULL};
    struct job_choice *choice = &listing->choice;

    listing->user = request_text(request, "user");
    listing->account = request_text(request, "account");
    listing->name = request_text(request, "name");
    choice->is_reversed = request_text(request, "reverse") != NULL;
    if (!request_time(request, "start", &choice->from, error) ||
        !request_time(request, "end", &choice->to, error) ||
        !request_choice(request, "sort", orders, &listing->order, error) ||
        !request_count(request, "limit", &listing->limit, error))
        return false;
    choice->order = listing->order <= JOBS_BY_ID ? listing->order : JOBS_BY_SUBMITTED;
    if (choice->to <= choice->from)
        return error_set(error, "the end is not after the start; give a later --end");
    return read_states(request, listing, error) && read_findings(request, listing, error) &&
           request_hosts(request, &listing->hosts, error);
}

static bool matches(const struct listing *listing, const struct result *result)
{
    const char *state =
        listing->states.count > 0 ? result_state_at(result, listing->choice.now) : NULL;
    bool in_state = state == NULL;

    for (size_t i = 0; i < listing->states.count; i++)
        in_state = in_state || strcmp(state, listing->states.items[i]) == 0;
    return in_state && result->weight > 0 &&
           (listing->user == NULL || strcmp(listing->user, result->owner) == 0) &&
           (listing->account == NULL || strcmp(listing->account, result->account) == 0) &&
           (listing->name == NULL || strcmp(listing->name, result->name) == 0 ||
            fnmatch(listing->name, result->name, 0) == 0);
}

static bool is_placed(const struct listing *listing, const struct result *result)
{
    bool is_admitted = !listing->hosts.is_set;
    grid_hosts hosts = {0};

    if (!is_admitted && result->started <= listing->choice.now)
        jobs_read_hosts(listing->inquiry.store, result, &hosts);
    for (size_t i = 0; i < hosts.count; i++)
        is_admitted = is_admitted || host_filter_has(&listing->hosts, hosts.items[i].name);
    grid_free_hosts(&hosts);
    return is_admitted;
}

static bool has_finding(const struct listing *listing, const struct diagnosis *diagnosis)
{
    bool is_found = listing->findings == 0;

    for (int i = 0; i < RULE_COUNT; i++)
        is_found |= (listing->findings >> i & 1) && diagnosis->verdicts[i].status == VERDICT_FOUND;
    return is_found;
}

static void list_job(struct listing *listing, const struct result *result,
                     const struct dossier *dossier)
{
    const size_t listed = reply_length(listing->jobs);

    listing->has_more = listed == MAX_JOBS || (listed > 0 && (int64_t)listed == listing->limit);
    if (!listing->has_more)
        figures_put_brief(
            dossier, listing->inquiry.thresholds,
            reply_append(listing->jobs,
                         result_describe(result, dossier->record, &dossier->hosts,
                                         listing->choice.now, listing->choice.horizon)));
}

static double rank(const struct listing *listing, const struct dossier *dossier)
{
    const struct thresholds *thresholds = listing->inquiry.thresholds;
    const struct diagnosis *diagnosis = &dossier->diagnosis;
    const double sign = listing->choice.is_reversed ? 1 : -1;

    if (listing->order == BY_EFFICIENCY)
        return sign * figures_efficiency_pct(&dossier->facts, thresholds);
    return diagnosis->is_judged ? sign * diagnosis_weigh(thresholds, diagnosis->wasted_core_hours,
                                                         diagnosis->wasted_gpu_hours)
                                : NAN;
}

static bool add_job(void *context, const struct result *result)
{
    struct listing *listing = context;
    struct dossier dossier;

    if (!matches(listing, result) || !is_placed(listing, result))
        return true;
    dossier_open(&dossier, &listing->inquiry, result);
    if (has_finding(listing, &dossier.diagnosis)) {
        const size_t position = listing->candidates.count;

        if (listing->order <= JOBS_BY_ID)
            list_job(listing, result, &dossier);
        else
            VECTOR_PUSH(&listing->candidates,
                        (struct candidate){result_copy(result), rank(listing, &dossier), position});
    }
    dossier_close(&dossier);
    return !listing->has_more;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = (a->rank > b->rank) - (a->rank < b->rank);

    order = order != 0 ? order : !isnan(b->rank) - !isnan(a->rank);
    return order != 0 ? order : number_compare((int64_t)a->position, (int64_t)b->position);
}

static void list_candidates(struct listing *listing)
{
    VECTOR_SORT(&listing->candidates, compare_candidates);
    for (size_t i = 0; i < listing->candidates.count; i++) {
        struct result *result = listing->candidates.items[i].result;
        struct dossier dossier;

        if (!listing->has_more) {
            dossier_open(&dossier, &listing->inquiry, result);
            list_job(listing, result, &dossier);
            dossier_close(&dossier);
        }
        free(result);
    }
    free(listing->candidates.items);
}

json_object *read_jobs(struct store *store, const struct request *request, struct error *error)
{
    struct listing listing = {.choice = {.to = NEVER, .now = request->now}, .limit = DEFAULT_LIMIT};
    json_object *reply = read_choice(request, &listing, error)
                             ? request_cluster(store, request, &listing.choice.cluster, error)
                             : NULL;

    if (reply != NULL) {
        listing.choice.horizon = ticks_horizon(store, listing.choice.cluster, request->now);
        listing.inquiry = (struct inquiry){store, listing.choice.cluster, request->now,
                                           listing.choice.horizon, request->thresholds};
        listing.jobs = reply_put(reply, "jobs", reply_array());
        jobs_visit(store, &listing.choice, add_job, &listing);
        list_candidates(&listing);
        reply_put(reply, "has_more", json_object_new_boolean(listing.has_more));
    }
    if (listing.has_more && (int64_t)reply_length(listing.jobs) != listing.limit) {
        error_set_as(error, ERROR_TOO_LARGE,
                     "more jobs match than the limit of 100,000; give a --limit, or a shorter "
                     "time with --start and --end");
        json_object_put(reply);
        reply = NULL;
    }
    free((void *)listing.states.items);
    host_filter_free(&listing.hosts);
    return reply;
}
