/* Sets the GPU fields of a job's line from the lines of its cards or MIG instances. */
#ifndef GRIDLOG_COLLECTOR_GPU_JOB_GPUS_H
#define GRIDLOG_COLLECTOR_GPU_JOB_GPUS_H

#include "lib/record/kinds/gpu.h"
#include "lib/record/kinds/job.h"

/* It is not empty. */
struct card_list {
    size_t count;
    const struct record *items[GPUS_MAX];
};

/* ABSENT unless each card has the figure. */
int64_t job_gpus_sum(const struct card_list *cards, int field);

void job_gpus_set_use(struct record *line, const struct card_list *cards);

/* The hardware's errors and throttling, which also hit a job that has only a part of a card. */
void job_gpus_set_health(struct record *line, const struct card_list *cards);

/* By heat or the power brake, whichever lasted longer. */
static inline int64_t gpu_slowed_pct(const struct record *card)
{
    return number_max(record_get(card, GPU_THROTTLED_HEAT_PCT),
                      record_get(card, GPU_THROTTLED_BRAKE_PCT));
}

static inline bool gpu_has_own_sensor(const struct record *card)
{
    return !record_has(card, GPU_POWER_MINOR) ||
           record_get(card, GPU_POWER_MINOR) == record_get(card, GPU_MINOR);
}

#endif
