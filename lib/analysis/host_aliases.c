/* Joins the lines that one node wrote under several host names, or under one that Slurm lacks. */
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/matching.h"

bool runs_list_host(const job_runs *runs, int64_t host)
{
    for (size_t i = 0; i < runs->count; i++) {
        if (jobs_run_lists(&runs->items[i], host))
            return true;
    }
    return false;
}

static int compare_numbers(const void *left, const void *right)
{
    const struct incarnation *a = left;
    const struct incarnation *b = right;
    int order =
        number_compare(incarnation_get(a, JOB_INCARNATION), incarnation_get(b, JOB_INCARNATION));

    order = order != 0 ? order : number_compare(a->summary.first_at, b->summary.first_at);
    return order != 0 ? order : strcmp(a->summary.values->host, b->summary.values->host);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct incarnation *a = left;
    const struct incarnation *b = right;
    int order = strcmp(a->name, b->name);

    order = order != 0 ? order : number_compare(a->began, b->began);
    return order != 0 ? order : compare_numbers(a, b);
}

/* The node keeps the name that the scheduler knows, or else the earlier one. */
static void join_nodes(incarnations *all, const job_runs *runs, const struct incarnation *earlier,
                       const struct incarnation *later)
{
    const bool keeps_later = runs_list_host(runs, later->node);
    const struct incarnation kept = keeps_later ? *later : *earlier;
    const int64_t alias = keeps_later ? earlier->node : later->node;

    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].node == alias) {
            all->items[i].node = kept.node;
            all->items[i].name = kept.name;
        }
    }
}

/* The later part's totals include the earlier part's, and its time begins where that one's ends. */
static void split_totals(struct incarnation *earlier, struct incarnation *later)
{
    const int64_t end = incarnation_end(later);

    for (int i = 0; i < JOB_FIELD_COUNT; i++) {
        const int64_t before = incarnation_get(earlier, i);

        if (kind_job.fields[i].rollup == ROLLUP_TOTAL && before != ABSENT &&
            incarnation_get(later, i) >= before)
            record_set(earlier->summary.values, i, 0);
    }
    record_set(earlier->summary.values, JOB_CLOSED, JOB_CLOSED_EXACT);
    later->is_unplaced |= later->segments.count > 0;
    later->began = number_min(incarnation_end(earlier), end);
    later->length = end - later->began;
}

static bool continues(const struct incarnation *earlier, const struct incarnation *later)
{
    return later->summary.first_at > earlier->summary.values->at &&
           incarnation_get(earlier, JOB_CLOSED) == JOB_GOES_ON &&
           llabs(incarnation_get(later, JOB_BEGAN) - incarnation_get(earlier, JOB_BEGAN)) <=
               OVERRUN_MS;
}

/* Of [first, end), which have one number and are in the order of their first lines. */
static void join_renamed(incarnations *all, const job_runs *runs, struct incarnation *first,
                         const struct incarnation *end)
{
    for (struct incarnation *earlier = first; earlier < end; earlier++) {
        if (end[-1].summary.first_at <= earlier->summary.values->at)
            continue;
        for (struct incarnation *later = earlier + 1; later < end; later++) {
            const bool is_free = later->began == incarnation_get(later, JOB_BEGAN);

            if (is_free && continues(earlier, later) &&
                !(runs_list_host(runs, earlier->node) && runs_list_host(runs, later->node))) {
                join_nodes(all, runs, earlier, later);
                split_totals(earlier, later);
                break;
            }
        }
    }
}

void host_aliases_join(incarnations *all, const job_runs *runs)
{
    VECTOR_SORT(all, compare_numbers);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        struct incarnation *group = &all->items[first];

        while (end < all->count && incarnation_get(&all->items[end], JOB_INCARNATION) ==
                                       incarnation_get(group, JOB_INCARNATION))
            end++;
        join_renamed(all, runs, group, all->items + end);
        if (end - first != 2 ||
            runs_list_host(runs, group[0].node) == runs_list_host(runs, group[1].node))
            continue;

        /* Two collectors wrote it at once. The one under the scheduler's name counts. */
        group[runs_list_host(runs, group[0].node)].name = NULL;
    }
    incarnations_remove_nameless(all);
    VECTOR_SORT(all, compare_nodes);
}

bool host_aliases_drop_surplus(incarnations *own, const struct job_run *run, int64_t node_count)
{
    int64_t nodes = 0;

    for (size_t i = 0; i < own->count; i++)
        nodes += i == 0 || own->items[i].node != own->items[i - 1].node;
    if (nodes <= node_count)
        return false;
    for (size_t i = 0; i < own->count; i++) {
        if (!jobs_run_lists(run, own->items[i].node))
            own->items[i].name = NULL;
    }
    incarnations_remove_nameless(own);
    return true;
}
