#include "lib/analysis/job_page.h"

#include <stdlib.h>

#include "analysis_digest.h" /* ANALYSIS_DIGEST, made from the sources by Makemodule.am */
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

void job_page_judge(struct store *store, struct job_entry *entries, size_t count,
                    job_row_maker *make, void *context)
{
    const bool has_trials = lookups_begin(store);
    size_t remaining = count;

    for (size_t i = 0; i < count && has_trials; i++) {
        if (entries[i].row == NULL)
            jobs_look_ahead(store, entries[i].cluster, entries[i].attempt);
    }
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
    for (size_t i = 0; i < count; i++) {
        jobs_look_ahead(store, ABSENT, entries[i].attempt);
        gpu_hosts_ran(store, entries[i].attempt);
    }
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
