/* Answers the query `waste`: parses its parameters, and makes the JSON of the ranking. */
#include "lib/analysis/waste.h"
#include "query/api/job_json.h"
#include "query/api/reads.h"

#define DEFAULT_PERIOD_MS (7 * DAY_MS)
#define DEFAULT_LIMIT 20

static const char *const groupings[] = {
    [WASTE_BY_USER] = "user", [WASTE_BY_ACCOUNT] = "account", [WASTE_BY_JOB] = "job", NULL};

static const char *const hours_keys[HOURS_COUNT] = {
    "core_hours", "judged_core_hours", "wasted_core_hours",
    "gpu_hours",  "wasted_gpu_hours",  "unused_memory_gib_hours",
};

static json_object *describe(const struct waste_group *group, bool is_job)
{
    const struct rule *cause = waste_main_cause(group);
    json_object *entry = reply_object();

    if (group->key != NULL)
        reply_put(entry, "key", reply_text(group->key));
    if (is_job)
        reply_put(entry, "user", reply_text(group->user));
    reply_put(entry, "jobs", reply_number(group->jobs));
    reply_put(entry, "wasteful_jobs", reply_number(group->wasteful_jobs));
    for (int i = 0; i < HOURS_COUNT; i++)
        reply_put(entry, hours_keys[i], reply_real(group->hours[i], 4));
    reply_put(entry, "wasted_pct",
              reply_real(100 * group->hours[HOURS_WASTED_CORES] / group->hours[HOURS_CORES], 1));
    reply_put(entry, "main_cause", cause != NULL ? reply_text(cause->name) : NULL);
    reply_put(entry, "main_cause_title", cause != NULL ? reply_text(cause->title) : NULL);
    reply_put(entry, "worst_job", reply_text(group->worst_job));
    return entry;
}

json_object *read_waste(struct store *store, const struct request *request, struct error *error)
{
    struct job_filter filter = {.to = request->now};
    int grouping = WASTE_BY_USER;
    int64_t limit = DEFAULT_LIMIT;
    struct analysis_scope scope;
    bool is_valid = request_time(request, "end", &filter.to, error);

    filter.from = number_max(filter.to - DEFAULT_PERIOD_MS, 0);
    is_valid = is_valid && request_time(request, "start", &filter.from, error) &&
               request_choice(request, "by", groupings, &grouping, error) &&
               request_count(request, "limit", &limit, error) &&
               (filter.to > filter.from ||
                error_set(error, "the end is not after the start; give a later --end"));
    json_object *reply = is_valid ? jobs_begin_reply(store, request, &scope, error) : NULL;

    if (reply == NULL)
        return NULL;

    if (request_text(request, "user") != NULL)
        job_filter_add(&filter, FILTER_USERS, request_text(request, "user"));
    if (request_text(request, "account") != NULL)
        job_filter_add(&filter, FILTER_ACCOUNTS, request_text(request, "account"));

    struct waste waste = waste_read(&scope, &filter, grouping);
    const bool has_more = limit > 0 && (int64_t)waste.groups.count > limit;
    reply_put(reply, "start_time", reply_time(filter.from));
    reply_put(reply, "end_time", reply_time(filter.to));
    reply_put(reply, "by", reply_text(groupings[grouping]));
    reply_put(reply, "total", describe(&waste.total, false));

    json_object *groups = reply_put(reply, "groups", reply_array());
    for (size_t i = 0; i < (has_more ? (size_t)limit : waste.groups.count); i++)
        reply_append(groups, describe(waste.groups.items[i], grouping == WASTE_BY_JOB));
    reply_put(reply, "has_more", json_object_new_boolean(has_more));
    waste_free(&waste);
    job_filter_free(&filter);
    return reply;
}
