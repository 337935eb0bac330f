#include "lib/store/write/profiles.h"

#include "lib/store/read/profiles.h"

static struct summary_bucket *find_bucket(struct summary *summary, int64_t slot)
{
    size_t i = summary->buckets.count;

    while (i > 0 && summary->buckets.items[i - 1].slot > slot)
        i--;
    if (i > 0 && summary->buckets.items[i - 1].slot == slot)
        return &summary->buckets.items[i - 1];
    VECTOR_PUSH(&summary->buckets, (struct summary_bucket){0});

    struct summary_bucket *bucket = &summary->buckets.items[i];
    memmove(bucket + 1, bucket, (summary->buckets.count - 1 - i) * sizeof *bucket);
    *bucket = (struct summary_bucket){slot, .since = NEVER};
    return bucket;
}

void profiles_add_line(struct summary *summary, const struct record *job)
{
    if (job->span <= 0 || job->span > job->at)
        return;

    struct summary_bucket *bucket =
        find_bucket(summary, summary_slot(job->at, record_get(job, JOB_BEGAN)));
    bucket->since = number_min(bucket->since, job->at - job->span);
    bucket->until = number_max(bucket->until, job->at);
    for (int series = 0; series < SERIES_COUNT; series++) {
        const struct job_metric *metric = job_metric_of(series);
        const int64_t amount = profiles_amount(job, metric);

        if (amount != ABSENT && (record_is_uncounted(job, metric->series.field) ||
                                 record_is_uncounted(job, metric->series.addend))) {
            bucket->amount[series] =
                number_min(bucket->amount[series] + amount, PROFILE_AMOUNT_MAX);
            bucket->ms[series] += job->span;
        }
    }
}
