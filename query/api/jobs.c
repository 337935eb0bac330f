/* Answers the query `jobs`: parses its filters, and makes the JSON list of jobs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/analysis/job_list.h"
#include "lib/store/read/ticks.h"
#include "query/api/job_json.h"
#include "query/api/reads.h"

#define DEFAULT_LIMIT 100

struct listing {
    struct analysis_scope scope;
    int64_t limit;
    int64_t count;
    const struct request *request;
    json_object *reply;
    json_object *jobs;
    bool has_more;
};

typedef bool word_reader(const char *word, struct job_filter *filter, struct error *error);

static bool read_state(const char *word, struct job_filter *filter, struct error *error)
{
    const struct attempt_state *state = attempt_find_state(word);

    if (state == NULL && strcasecmp(word, ATTEMPT_END_MISSED) != 0)
        return error_set(error,
                         "--state: '%s' is not a job state, such as pending, running, completed, "
                         "failed or timeout",
                         word);
    job_filter_add(filter, FILTER_STATES, state != NULL ? state->name : ATTEMPT_END_MISSED);
    return true;
}

/* In any letter case, and with `-` for `_`. */
static bool read_finding(const char *word, struct job_filter *filter, struct error *error)
{
    char names[sizeof error->message / 2] = "any";
    char name[64];
    uint64_t found = strcasecmp(word, "any") == 0 ? UINT64_MAX : 0;

    snprintf(name, sizeof name, "%s", word);
    for (char *dash = name; (dash = strchr(dash, '-')) != NULL;)
        *dash = '_';
    for (int i = 0; i < RULE_COUNT; i++) {
        found |= (uint64_t)(strcasecmp(name, diagnosis_rules[i]->name) == 0) << i;
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s",
                 diagnosis_rules[i]->name);
    }
    filter->findings |= found;
    return found != 0 || error_set(error, "--finding: '%.63s' is not one of %s", word, names);
}

/* Of a parameter that may be repeated, and may list words with commas or spaces between them. */
static bool read_words(const struct request *request, const char *name, word_reader *read_word,
                       struct job_filter *filter, struct error *error)
{
    size_t position = 0;
    bool is_read = true;

    for (const char *list; is_read && (list = request_next(request, name, &position)) != NULL;) {
        do {
            char *word = memory_check(strndup(list, strcspn(list, ", ")));

            is_read = read_word(word, filter, error);
            list += strlen(word);
            list += strspn(list, ", ");
            free(word);
        } while (is_read && *list != '\0');
    }
    return is_read;
}

static bool read_hosts_filter(const struct request *request, struct job_filter *filter,
                              struct error *error)
{
    struct host_filter hosts;
    const bool is_read = request_hosts(request, &hosts, error);

    for (size_t i = 0; i < hosts.names.count; i++)
        job_filter_add(filter, FILTER_HOSTS, hosts.names.items[i]);
    host_filter_free(&hosts);
    return is_read;
}

static bool read_filter(const struct request *request, struct job_filter *filter,
                        struct listing *listing, struct error *error)
{
    static const char *const orders[] = {[JOBS_BY_SUBMITTED] = "submitted",
                                         [JOBS_BY_STARTED] = "started",
                                         [JOBS_BY_ENDED] = "ended",
                                         [JOBS_BY_ELAPSED] = "elapsed",
                                         [JOBS_BY_CPUS] = "cpus",
                                         [JOBS_BY_CORE_TIME] = "core_seconds",
                                         [JOBS_BY_ID] = "id",
                                         [JOBS_BY_EFFICIENCY] = "efficiency",
                                         [JOBS_BY_WASTE] = "waste",
                                         NULL};

    static const char *const keys[] = {
        [FILTER_USERS] = "user", [FILTER_ACCOUNTS] = "account", [FILTER_NAMES] = "name"};

    for (size_t key = 0; key < COUNT_OF(keys); key++) {
        if (keys[key] != NULL && request_text(request, keys[key]) != NULL)
            job_filter_add(filter, key, request_text(request, keys[key]));
    }
    filter->is_reversed = request_text(request, "reverse") != NULL;
    return request_time(request, "start", &filter->from, error) &&
           request_time(request, "end", &filter->to, error) &&
           request_choice(request, "sort", orders, (int *)&filter->order, error) &&
           request_count(request, "limit", &listing->limit, error) &&
           (filter->to > filter->from ||
            error_set(error, "the end is not after the start; give a later --end")) &&
           read_words(request, "state", read_state, filter, error) &&
           read_words(request, "finding", read_finding, filter, error) &&
           read_hosts_filter(request, filter, error);
}

static bool list_job(void *context, const struct job_analysis *analysis, const struct job_row *row)
{
    struct listing *listing = context;

    listing->has_more = listing->count > 0 && listing->count == listing->limit;
    if (listing->has_more)
        return false;
    listing->count++;
    job_brief_put(row, reply_append(listing->jobs, result_describe(analysis, listing->scope.now)));
    request_flush_rows(listing->request, listing->scope.store, listing->reply, "jobs");
    return true;
}

json_object *jobs_begin_reply(struct store *store, const struct request *request,
                              struct analysis_scope *scope, struct error *error)
{
    *scope = (struct analysis_scope){store, .now = request->now, .thresholds = request->thresholds};

    json_object *reply = request_cluster(store, request, &scope->cluster, error);
    if (reply != NULL)
        scope->polled_until = ticks_polled_until(store, scope->cluster, request->now);
    return reply;
}

json_object *read_jobs(struct store *store, const struct request *request, struct error *error)
{
    struct job_filter filter = {.to = NEVER};
    struct listing listing = {.limit = DEFAULT_LIMIT, .request = request};
    json_object *reply = read_filter(request, &filter, &listing, error)
                             ? jobs_begin_reply(store, request, &listing.scope, error)
                             : NULL;

    if (reply != NULL) {
        listing.reply = reply;
        listing.jobs = reply_put(reply, "jobs", reply_array());
        filter.limit = listing.limit > 0 ? number_min(listing.limit, INT64_MAX - 1) + 1 : 0;
        job_list_visit(&listing.scope, &filter, list_job, &listing);
        reply_put(reply, "has_more", json_object_new_boolean(listing.has_more));
    }
    job_filter_free(&filter);
    return reply;
}
