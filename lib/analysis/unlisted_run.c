#include "lib/analysis/unlisted_run.h"

#include <stdlib.h>

void unlisted_run_keep_newest(incarnations *all, int64_t now)
{
    int64_t since = ABSENT;

    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].summary.first_at <= now)
            since = number_max(since, all->items[i].began);
    }
    for (int64_t reached = NEVER; since != ABSENT && since < reached;) {
        reached = since;
        for (size_t i = 0; i < all->count; i++) {
            if (incarnation_end(&all->items[i]) + UNLISTED_REUSE_MS >= reached)
                since = number_min(since, all->items[i].began);
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].began < since || all->items[i].summary.first_at > now)
            all->items[i].name = NULL;
    }
    incarnations_remove_nameless(all);
}

static int compare_runs(const void *left, const void *right)
{
    return number_compare(((const struct job_run *)left)->since,
                          ((const struct job_run *)right)->since);
}

struct job_run unlisted_run_guess(const incarnations *all)
{
    struct job_run whole = {.since = NEVER, .uid = ABSENT};
    job_runs node_runs = {0};
    int64_t longest = 0;
    size_t kept = 0;

    for (size_t i = 0; i < all->count; i++) {
        const struct incarnation *each = &all->items[i];

        if (i == 0 || each[-1].node != each->node)
            VECTOR_PUSH(&node_runs, (struct job_run){.since = each->began, .uid = ABSENT});

        struct job_run *node_run = &node_runs.items[node_runs.count - 1];
        node_run->until = number_max(node_run->until, incarnation_end(each));
        longest = number_max(longest, node_run->until - node_run->since);
        whole.since = number_min(whole.since, node_run->since);
        whole.until = number_max(whole.until, node_run->until);
    }
    for (size_t i = 0; i < node_runs.count; i++) {
        if (node_runs.items[i].until - node_runs.items[i].since >= longest - OVERRUN_MS)
            node_runs.items[kept++] = node_runs.items[i];
    }
    node_runs.count = kept;
    VECTOR_SORT(&node_runs, compare_runs);
    if (kept > 0 && whole.until - whole.since > longest + OVERRUN_MS)
        whole = node_runs.items[kept / 2];
    whole.known_until = whole.until;
    free(node_runs.items);
    return whole;
}
