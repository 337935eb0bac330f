/* Adds up the figures of running jobs, for each user and in all. */
#include <stdlib.h>

#include "lib/analysis/activity/parts.h"

/* A node's figure, which each job on it has. */
struct shared_figure {
    enum activity_key key;
    int64_t host;
    double value;
};

static int compare_shared(const void *left, const void *right)
{
    const struct shared_figure *a = left;
    const struct shared_figure *b = right;
    int order = number_compare(a->key, b->key);

    order = order != 0 ? order : number_compare(a->host, b->host);
    return order != 0 ? order : compare_falling(a->value, b->value);
}

/* Of several jobs that have one node's figure, only the greatest counts. */
static void drop_repeats(struct activity_figures *figures, const struct activity_job **jobs,
                         size_t count)
{
    VECTOR(struct shared_figure) shared = {0};

    for (size_t i = 0; i < count; i++) {
        FOR_EACH_PART (node, jobs[i]) {
            for (int key = ACTIVITY_OPS; key <= ACTIVITY_FABRIC; key++) {
                if (node->figures.how[key] == JOB_SHARED && !isnan(node->figures.of[key]))
                    VECTOR_PUSH(&shared,
                                (struct shared_figure){key, node->host, node->figures.of[key]});
            }
        }
    }
    VECTOR_SORT(&shared, compare_shared);
    for (size_t i = 1; i < shared.count; i++) {
        const struct shared_figure *each = &shared.items[i];

        if (each->key == each[-1].key && each->host == each[-1].host)
            figures->of[each->key] = fmax(figures->of[each->key] - each->value, 0);
    }
    free(shared.items);
}

static struct activity_group add_up(const struct activity_job **jobs, size_t count)
{
    struct activity_group group = {.jobs = count, .figures = figures_unknown(), .top_job = jobs[0]};

    for (size_t i = 0; i < count; i++) {
        group.measured_jobs += !isnan(jobs[i]->figures.cores);
        group.idle_jobs += jobs[i]->idle_nodes == (double)jobs[i]->node_count;
        figures_add(&group.figures, &jobs[i]->figures);
    }
    drop_repeats(&group.figures, jobs, count);
    return group;
}

/* It ends in NULL. Free it. */
static const struct activity_job **list_jobs(const struct activity *activity)
{
    const struct activity_job **jobs =
        memory_zeroed(activity->jobs.count + 1, sizeof(struct activity_job *));

    for (size_t i = 0; i < activity->jobs.count; i++)
        jobs[i] = &activity->jobs.items[i];
    return jobs;
}

struct activity_group activity_total(const struct activity *activity)
{
    const struct activity_job **jobs = list_jobs(activity);
    const struct activity_group total = add_up(jobs, activity->jobs.count);

    free((void *)jobs);
    return total;
}

static int compare_owners(const void *left, const void *right)
{
    const struct activity_job *a = *(const struct activity_job *const *)left;
    const struct activity_job *b = *(const struct activity_job *const *)right;
    const int order = strcmp(a->attempt->owner, b->attempt->owner);

    return order != 0 ? order : (a > b) - (a < b);
}

static int compare_groups(const void *left, const void *right, void *key)
{
    const struct activity_group *a = left;
    const struct activity_group *b = right;
    const int order = figures_compare(&a->figures, &b->figures, *(enum activity_key *)key);

    return order != 0 ? order : strcmp(a->user, b->user);
}

activity_groups activity_by_user(const struct activity *activity, enum activity_key order)
{
    const struct activity_job **jobs = list_jobs(activity);
    activity_groups groups = {0};

    memory_sort((void *)jobs, activity->jobs.count, sizeof(struct activity_job *), compare_owners);
    for (size_t first = 0, end = 0; jobs[first] != NULL; first = end) {
        const char *user = jobs[first]->attempt->owner;

        while (jobs[end] != NULL && strcmp(jobs[end]->attempt->owner, user) == 0)
            end++;
        VECTOR_PUSH(&groups, add_up(jobs + first, end - first));
        groups.items[groups.count - 1].user = user;
    }
    if (groups.count > 0)
        qsort_r(groups.items, groups.count, sizeof *groups.items, compare_groups, &order);
    free((void *)jobs);
    return groups;
}
