#include "lib/analysis/lists/job_page.h"

#include <stdlib.h>

#include "analysis_digest.h" /* ANALYSIS_DIGEST, made from the sources by Makemodule.am */
#include "lib/analysis/job_steps.h"
#include "lib/base/text.h"
#include "lib/store/db/lookups.h"
#include "lib/store/read/gpu_hosts.h"

/* An attempt's nodes are not known before it is read, so its CPUs stand in for them. */
#define CPUS_PER_NODE 32
#define NODES_PER_PAGE (4 * JOB_PAGE_SIZE)

/* Far more than the reads of one judgement that each depend on the one before. */
#define MOST_TRIALS 8

size_t job_page_length(const struct job_entry *entries, size_t count)
{
    size_t length = 0;

    for (int64_t nodes = 0; length < count && length < JOB_PAGE_SIZE && nodes < NODES_PER_PAGE;
         length++)
        nodes += entries[length].attempt->cpus / CPUS_PER_NODE;
    return length;
}

/* These two make the lookups that a judgement is sure to make, at a small part of its cost. */
static void look_up_attempt(struct store *store, const struct attempt_row *attempt)
{
    grid_hosts hosts = {0};

    free(jobs_read_record(store, attempt));
    jobs_read_hosts(store, attempt, &hosts);
    grid_free_hosts(&hosts);
    if (attempt->gpus == 0)
        gpu_hosts_ran(store, attempt);
}

/* The first call finds its summaries, and a second what follows from those. */
static void look_up_lines(struct store *store, const struct job_entry *entry, int64_t now)
{
    const struct attempt_row *attempt = entry->attempt;
    job_summaries summaries = {0};
    job_runs runs = {0};

    if (attempt->job == ABSENT || attempt->started >= attempt->settled)
        return;
    jobs_read_summaries(store, entry->cluster, attempt->job, &summaries);
    /* If the second call added some, all would be fetched again. So recent attempts ask at once. */
    if (summaries.count > 0 || attempt->released == NEVER || attempt->settled > now - HOUR_MS)
        jobs_read_runs(store, entry->cluster, attempt, now, &runs);
    for (const struct job_summary *each = summaries.items; each < VECTOR_END(&summaries); each++) {
        struct job_steps steps =
            job_steps_read(store, &(incarnations){&(struct incarnation){.summary = *each}, 1, 1});

        job_steps_free(&steps);
        profiles_read_extent(store,
                             &(struct profile_choice){attempt->job, each->host,
                                                      record_get(each->values, JOB_INCARNATION)});
        free(each->values);
    }
    free(summaries.items);
    jobs_free_runs(&runs);
}

static void look_ahead(struct store *store, const struct job_entry *entries, size_t count,
                       int64_t now)
{
    for (const struct job_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->row == NULL) {
            look_up_attempt(store, entry->attempt);
            look_up_lines(store, entry, now);
        }
    }
    lookups_fetch(store);
    for (const struct job_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->row == NULL)
            look_up_lines(store, entry, now);
    }
}

void job_page_judge(struct store *store, struct job_entry *entries, size_t count, int64_t now,
                    job_row_maker *make, void *context)
{
    size_t remaining = count;

    if (lookups_begin(store))
        look_ahead(store, entries, count, now);
    for (int trial = 0; remaining > 0; trial++) {
        lookups_fetch(store);
        if (trial == MOST_TRIALS)
            lookups_end_trials(store);
        remaining = 0;
        for (struct job_entry *entry = entries; entry < entries + count; entry++) {
            const int64_t missed = lookups_missed(store);

            if (entry->row != NULL)
                continue;
            entry->row = make(context, entry);
            if (lookups_missed(store) > missed) {
                free(entry->row);
                entry->row = NULL;
                remaining++;
            }
        }
    }
    lookups_end(store);
}

void job_page_prefetch(struct store *store, const struct job_entry *entries, size_t count)
{
    if (!lookups_begin(store))
        return;
    for (size_t i = 0; i < count; i++)
        look_up_attempt(store, entries[i].attempt);
    lookups_fetch(store);
    lookups_end_trials(store);
}

#define THRESHOLD_VALUE(key, type, default_value) (double)thresholds->key,

int64_t job_page_rules(const struct thresholds *thresholds)
{
    const double values[] = {THRESHOLDS(THRESHOLD_VALUE) ANALYSIS_DIGEST};
    const uint64_t hash = text_hash((const char *)values, sizeof values);

    return (int64_t)((hash ^ hash >> 31) & INT32_MAX);
}
