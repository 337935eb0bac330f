#include "collector/gpu/job_gpus.h"

#include "collector/sampler/counter.h"

int64_t job_gpus_sum(const struct card_list *cards, int field)
{
    int64_t sum = 0;

    for (size_t i = 0; i < cards->count; i++)
        sum = amount_add(sum, record_get(cards->items[i], field));
    return sum;
}

void job_gpus_set_use(struct record *line, const struct card_list *cards)
{
    const int64_t busy = job_gpus_sum(cards, GPU_BUSY_PCT);
    int64_t least = INT64_MAX;
    int64_t used = 0;

    for (size_t i = 0; i < cards->count; i++) {
        least = number_min(least, record_get(cards->items[i], GPU_BUSY_PCT));
        used += record_get(cards->items[i], GPU_BUSY_PCT) > 0;
    }
    record_set(line, JOB_GPU_BUSY_PCT, number_divide(busy, cards->count));
    record_set(line, JOB_GPU_MIN_PCT, least);
    record_set(line, JOB_GPUS_USED, busy != ABSENT ? used : ABSENT);
    record_set(line, JOB_GPU_SM_PCT, number_divide(job_gpus_sum(cards, GPU_SM_PCT), cards->count));
    record_set(line, JOB_GPU_MEM_BYTES, job_gpus_sum(cards, GPU_MEM_USED_BYTES));
    record_set(line, JOB_GPU_MEM_TOTAL_BYTES, job_gpus_sum(cards, GPU_MEM_TOTAL_BYTES));
}

static void raise_to(struct record *line, int field, int64_t least)
{
    record_set(line, field, number_max(record_get(line, field), least));
}

/* One card's errors count even if another card, perhaps for that reason, no longer answers. */
void job_gpus_set_health(struct record *line, const struct card_list *cards)
{
    for (size_t i = 0; i < cards->count; i++) {
        const struct record *card = cards->items[i];

        if (gpu_xid_is_fault(record_get(card, GPU_XID)))
            record_set(line, JOB_GPU_XID, record_get(card, GPU_XID));
        raise_to(line, JOB_GPU_ECC_ERRORS,
                 amount_add(number_max(record_get(line, JOB_GPU_ECC_ERRORS), 0),
                            record_get(card, GPU_ECC_ERRORS)));
        raise_to(line, JOB_GPU_CAPPED_PCT, record_get(card, GPU_THROTTLED_POWER_PCT));
        raise_to(line, JOB_GPU_SLOWED_PCT, gpu_slowed_pct(card));
    }
}
