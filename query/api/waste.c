#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/dossier.h"
#include "lib/store/read/ticks.h"
#include "lib/store/read/usage.h"
#include "query/api/reads.h"

#define DEFAULT_PERIOD_MS (7 * DAY_MS)
#define DEFAULT_LIMIT 20

enum grouping { BY_USER, BY_ACCOUNT, BY_JOB };

static const char *const groupings[] = {
    [BY_USER] = "user", [BY_ACCOUNT] = "account", [BY_JOB] = "job", NULL};

enum amount { CORES, JUDGED_CORES, WASTED_CORES, GPUS, WASTED_GPUS, UNUSED_MEMORY, AMOUNT_COUNT };

static const char *const amount_keys[AMOUNT_COUNT] = {
    "core_hours", "judged_core_hours", "wasted_core_hours",
    "gpu_hours",  "wasted_gpu_hours",  "unused_memory_gib_hours",
};

struct group {
    char *key;
    char *user; /* of the worst job */
    char *worst_job;
    double worst;
    double weight;
    int64_t jobs;
    int64_t wasteful_jobs;
    double hours[AMOUNT_COUNT];
    double by_cause[RULE_COUNT];
};

struct ranking {
    struct inquiry inquiry;
    struct job_choice choice;
    int grouping;
    const char *user;
    const char *account;
    int64_t limit;
    bool omits_claimed;
    void *by_key;
    VECTOR(struct group *) groups;
    struct group total;
};

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct group *)left)->key, ((const struct group *)right)->key);
}

static struct group *find_group(struct ranking *ranking, const char *key)
{
    struct group **known =
        tfind(&(struct group){.key = (char *)key}, &ranking->by_key, compare_keys);

    if (known != NULL)
        return *known;

    struct group *group = memory_zeroed(1, sizeof *group);
    group->key = memory_copy_text(key);
    memory_check(tsearch(group, &ranking->by_key, compare_keys));
    VECTOR_PUSH(&ranking->groups, group);
    return group;
}

static void add_to(struct group *group, const struct result *result, const double *hours,
                   double weight, int cause)
{
    group->jobs++;
    group->wasteful_jobs += weight > 0;
    group->weight += weight;
    for (int i = 0; i < AMOUNT_COUNT; i++)
        group->hours[i] += hours[i];
    if (cause >= 0)
        group->by_cause[cause] += weight;
    if (group->user == NULL || weight > group->worst) {
        free(group->worst_job);
        free(group->user);
        group->worst = weight;
        group->worst_job = weight > 0 ? memory_copy_text(result->label) : NULL;
        group->user = memory_copy_text(result->owner);
    }
}

/* A job's waste counts in the period by the share of its run that falls there. */
static bool add_job(void *context, const struct result *result)
{
    struct ranking *ranking = context;
    const struct inquiry *inquiry = &ranking->inquiry;
    const int64_t elapsed = result_elapsed_at(result, inquiry->now, inquiry->horizon);
    struct dossier dossier;

    if (elapsed == 0 || result->weight == 0 ||
        (ranking->omits_claimed && result_is_claimed(result)) ||
        (ranking->user != NULL && strcmp(ranking->user, result->owner) != 0) ||
        (ranking->account != NULL && strcmp(ranking->account, result->account) != 0))
        return true;

    const int64_t length = elapsed + result->suspended_ms;
    const int64_t inside = number_min(result->started + length, ranking->choice.to) -
                           number_max(result->started, ranking->choice.from);
    if (inside <= 0)
        return true;
    dossier_open(&dossier, inquiry, result);

    const struct diagnosis *diagnosis = &dossier.diagnosis;
    const double seconds = (double)elapsed / 1000 * (double)inside / (double)length;
    const double share = dossier.facts.seconds > 0 ? seconds / dossier.facts.seconds : 0;
    const double hours[AMOUNT_COUNT] = {
        [CORES] = dossier.facts.cpus * seconds / 3600,
        [JUDGED_CORES] = diagnosis->is_judged ? dossier.facts.cpus * seconds / 3600 : 0,
        [WASTED_CORES] = share * diagnosis->wasted_core_hours,
        [GPUS] = dossier.facts.gpus * seconds / 3600,
        [WASTED_GPUS] = share * diagnosis->wasted_gpu_hours,
        [UNUSED_MEMORY] = share * diagnosis->unused_memory_gib_hours,
    };
    const double weight =
        diagnosis_weigh(inquiry->thresholds, hours[WASTED_CORES], hours[WASTED_GPUS]);
    const char *const keys[] = {
        [BY_USER] = result->owner, [BY_ACCOUNT] = result->account, [BY_JOB] = result->label};

    add_to(&ranking->total, result, hours, weight, diagnosis->main_cause);
    if (ranking->grouping != BY_JOB || weight > 0 || hours[UNUSED_MEMORY] > 0)
        add_to(find_group(ranking, keys[ranking->grouping]), result, hours, weight,
               diagnosis->main_cause);
    dossier_close(&dossier);
    return true;
}

static int compare_waste(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left;
    const struct group *b = *(struct group *const *)right;

    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    if (a->hours[UNUSED_MEMORY] != b->hours[UNUSED_MEMORY])
        return a->hours[UNUSED_MEMORY] < b->hours[UNUSED_MEMORY] ? 1 : -1;
    return compare_keys(a, b);
}

static json_object *describe(const struct group *group, bool is_job)
{
    json_object *entry = reply_object();
    int cause = group->hours[UNUSED_MEMORY] > 0 ? RULE_memory_excess : -1;
    double most = 0;

    for (int rule = 0; rule < RULE_COUNT; rule++) {
        if (group->by_cause[rule] > most) {
            most = group->by_cause[rule];
            cause = rule;
        }
    }
    if (group->key != NULL)
        reply_put(entry, "key", reply_text(group->key));
    if (is_job)
        reply_put(entry, "user", reply_text(group->user));
    reply_put(entry, "jobs", reply_number(group->jobs));
    reply_put(entry, "wasteful_jobs", reply_number(group->wasteful_jobs));
    for (int i = 0; i < AMOUNT_COUNT; i++)
        reply_put(entry, amount_keys[i], reply_real(group->hours[i], 4));
    reply_put(entry, "wasted_pct",
              reply_real(100 * group->hours[WASTED_CORES] / group->hours[CORES], 1));
    reply_put(entry, "main_cause", cause >= 0 ? reply_text(diagnosis_rules[cause]->name) : NULL);
    reply_put(entry, "main_cause_title",
              cause >= 0 ? reply_text(diagnosis_rules[cause]->title) : NULL);
    reply_put(entry, "worst_job", reply_text(group->worst_job));
    return entry;
}

static void put_ranking(struct ranking *ranking, json_object *reply)
{
    bool has_more = false;

    reply_put(reply, "start_time", reply_time(ranking->choice.from));
    reply_put(reply, "end_time", reply_time(ranking->choice.to));
    reply_put(reply, "by", reply_text(groupings[ranking->grouping]));
    reply_put(reply, "total", describe(&ranking->total, false));

    json_object *groups = reply_put(reply, "groups", reply_array());
    VECTOR_SORT(&ranking->groups, compare_waste);
    for (size_t i = 0; i < ranking->groups.count && !has_more; i++) {
        const struct group *group = ranking->groups.items[i];

        if (group->weight == 0 && group->hours[UNUSED_MEMORY] == 0)
            break;
        has_more = ranking->limit > 0 && (int64_t)i == ranking->limit;
        if (!has_more)
            reply_append(groups, describe(group, ranking->grouping == BY_JOB));
    }
    reply_put(reply, "has_more", json_object_new_boolean(has_more));
}

static bool read_choice(const struct request *request, struct ranking *ranking, struct error *error)
{
    struct job_choice *choice = &ranking->choice;

    ranking->user = request_text(request, "user");
    ranking->account = request_text(request, "account");
    choice->now = choice->to = request->now;
    if (!request_time(request, "end", &choice->to, error))
        return false;
    choice->from = number_max(choice->to - DEFAULT_PERIOD_MS, 0);
    return request_time(request, "start", &choice->from, error) &&
           request_choice(request, "by", groupings, &ranking->grouping, error) &&
           request_count(request, "limit", &ranking->limit, error) &&
           (choice->to > choice->from ||
            error_set(error, "the end is not after the start; give a later --end"));
}

static void free_group(void *context)
{
    struct group *group = context;

    free(group->key);
    free(group->user);
    free(group->worst_job);
    free(group);
}

json_object *read_waste(struct store *store, const struct request *request, struct error *error)
{
    struct ranking ranking = {
        .inquiry = {store, .now = request->now, .thresholds = request->thresholds},
        .limit = DEFAULT_LIMIT};
    json_object *reply = read_choice(request, &ranking, error)
                             ? request_cluster(store, request, &ranking.inquiry.cluster, error)
                             : NULL;

    if (reply == NULL)
        return NULL;
    ranking.choice.cluster = ranking.inquiry.cluster;
    ranking.choice.horizon = ranking.inquiry.horizon =
        ticks_horizon(store, ranking.inquiry.cluster, request->now);
    ranking.omits_claimed = usage_has_scheduler(store, ranking.inquiry.cluster);
    jobs_visit(store, &ranking.choice, add_job, &ranking);
    put_ranking(&ranking, reply);
    tdestroy(ranking.by_key, free_group);
    free((void *)ranking.groups.items);
    free(ranking.total.user);
    free(ranking.total.worst_job);
    return reply;
}
