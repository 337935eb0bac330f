#include "lib/analysis/waste.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/store/read/usage.h"

struct ranking {
    const struct analysis_scope *scope;
    const struct job_filter *filter;
    enum waste_grouping grouping;
    bool omits_claimed;
    struct waste waste;
};

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct waste_group *)left)->key,
                  ((const struct waste_group *)right)->key);
}

static struct waste_group *find_group(struct ranking *ranking, const char *key)
{
    struct waste_group **known =
        tfind(&(struct waste_group){.key = (char *)key}, &ranking->waste.by_key, compare_keys);

    if (known != NULL)
        return *known;

    struct waste_group *group = memory_zeroed(1, sizeof *group);
    group->key = memory_copy_text(key);
    memory_check(tsearch(group, &ranking->waste.by_key, compare_keys));
    return group;
}

static void add_to(struct waste_group *group, const struct attempt_row *result, const double *hours,
                   double weight, int cause)
{
    group->jobs++;
    group->wasteful_jobs += weight > 0;
    group->weight += weight;
    for (int i = 0; i < HOURS_COUNT; i++)
        group->hours[i] += hours[i];
    if (cause >= 0)
        group->weight_by_cause[cause] += weight;
    if (group->user == NULL || weight > group->worst_weight) {
        free(group->worst_job);
        free(group->user);
        group->worst_weight = weight;
        group->worst_job = weight > 0 ? memory_copy_text(result->label) : NULL;
        group->user = memory_copy_text(result->owner);
    }
}

/* A job's waste counts in the period by the share of its run that falls there. */
static double seconds_in_period(const struct ranking *ranking, const struct attempt_row *result)
{
    const int64_t elapsed =
        attempt_row_elapsed_at(result, ranking->scope->now, ranking->scope->polled_until);
    const int64_t length = elapsed + result->suspended_ms;

    if (elapsed == 0)
        return 0;

    const int64_t inside = number_min(result->started + length, ranking->filter->to) -
                           number_max(result->started, ranking->filter->from);
    return (double)elapsed / 1000 * (double)inside / (double)length;
}

static bool counts(void *context, const struct attempt_row *result)
{
    const struct ranking *ranking = context;

    return !(ranking->omits_claimed && attempt_row_is_claimed(result)) &&
           seconds_in_period(ranking, result) > 0;
}

static bool add_job(void *context, const struct job_analysis *analysis, const struct job_row *row)
{
    (void)row;
    if (!counts(context, analysis->result))
        return true;

    struct ranking *ranking = context;
    const struct attempt_row *result = analysis->result;
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const double seconds = seconds_in_period(ranking, result);
    const double share = analysis->stats.seconds > 0 ? seconds / analysis->stats.seconds : 0;
    const double hours[HOURS_COUNT] = {
        [HOURS_CORES] = analysis->stats.cpus * seconds / 3600,
        [HOURS_JUDGED_CORES] = diagnosis->is_judged ? analysis->stats.cpus * seconds / 3600 : 0,
        [HOURS_WASTED_CORES] = share * diagnosis->wasted_core_hours,
        [HOURS_GPUS] = analysis->stats.gpus * seconds / 3600,
        [HOURS_WASTED_GPUS] = share * diagnosis->wasted_gpu_hours,
        [HOURS_UNUSED_MEMORY] = share * diagnosis->unused_memory_gib_hours,
    };
    const double weight = diagnosis_weigh(ranking->scope->thresholds, hours[HOURS_WASTED_CORES],
                                          hours[HOURS_WASTED_GPUS]);
    const bool is_wasteful = weight > 0 || hours[HOURS_UNUSED_MEMORY] > 0;
    const char *const keys[] = {[WASTE_BY_USER] = result->owner,
                                [WASTE_BY_ACCOUNT] = result->account,
                                [WASTE_BY_JOB] = result->label};

    add_to(&ranking->waste.total, result, hours, weight, diagnosis->main_cause);
    if (ranking->grouping == WASTE_BY_JOB && !is_wasteful)
        return true;

    struct waste_group *group = find_group(ranking, keys[ranking->grouping]);
    if (is_wasteful && group->weight == 0 && group->hours[HOURS_UNUSED_MEMORY] == 0)
        VECTOR_PUSH(&ranking->waste.groups, group);
    add_to(group, result, hours, weight, diagnosis->main_cause);
    return true;
}

static int compare_waste(const void *left, const void *right)
{
    const struct waste_group *a = *(struct waste_group *const *)left;
    const struct waste_group *b = *(struct waste_group *const *)right;

    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    if (a->hours[HOURS_UNUSED_MEMORY] != b->hours[HOURS_UNUSED_MEMORY])
        return a->hours[HOURS_UNUSED_MEMORY] < b->hours[HOURS_UNUSED_MEMORY] ? 1 : -1;
    return compare_keys(a, b);
}

static void free_group(void *context)
{
    struct waste_group *group = context;

    free(group->key);
    free(group->user);
    free(group->worst_job);
    free(group);
}

struct waste waste_read(const struct analysis_scope *scope, const struct job_filter *filter,
                        enum waste_grouping grouping)
{
    struct ranking ranking = {scope, filter, grouping,
                              .omits_claimed = usage_has_scheduler(scope->store, scope->cluster)};

    job_list_visit(scope, filter, add_job, &ranking);
    VECTOR_SORT(&ranking.waste.groups, compare_waste);
    return ranking.waste;
}

void waste_free(struct waste *waste)
{
    tdestroy(waste->by_key, free_group);
    free((void *)waste->groups.items);
    free(waste->total.user);
    free(waste->total.worst_job);
}

const struct rule *waste_main_cause(const struct waste_group *group)
{
    int cause = group->hours[HOURS_UNUSED_MEMORY] > 0 ? RULE_memory_excess : -1;
    double most = 0;

    for (int rule = 0; rule < RULE_COUNT; rule++) {
        if (group->weight_by_cause[rule] > most) {
            most = group->weight_by_cause[rule];
            cause = rule;
        }
    }
    return cause >= 0 ? diagnosis_rules[cause] : NULL;
}
