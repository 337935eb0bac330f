/*
 * Notes which hosts' lines and which samples a judgement reads, so that the job's row is made stale
 * when those change or are pruned. The attempts and summaries of its own job id need no note.
 */
#ifndef GRIDLOG_STORE_READ_RELIANCE_H
#define GRIDLOG_STORE_READ_RELIANCE_H

#include "lib/store/db/internal.h"

/* On what the host wrote, or did not write, in [from, to]. */
static inline void rely_on_host(struct store *store, int64_t host, int64_t from, int64_t to)
{
    host_span_add(&store->reliance.span, host_span_of(host, from, to));
}

static inline void rely_on_sample(struct store *store, int64_t at)
{
    if (!store->reliance.has_samples || at < store->reliance.oldest_sample)
        store->reliance.oldest_sample = at;
    store->reliance.has_samples = true;
}

#endif
