#include "collector/daemon/control/task_counts.h"

#include "lib/record/kinds/tasks.h"

static void add_bytes(struct tally_bytes *total, int64_t bytes)
{
    if (bytes == ABSENT)
        total->has_gap = true;
    else
        total->sum += bytes;
}

static int64_t total_bytes(const struct tally_bytes *total)
{
    return total->has_gap || total->sum > INT64_MAX ? ABSENT : (int64_t)total->sum;
}

void task_counts_add(struct task_counts *tally, bool failed, int64_t duration_ms,
                     int64_t input_bytes, int64_t output_bytes)
{
    tally->completed++;
    tally->failed += failed;
    tally->recent++;
    tally->duration_ms += duration_ms;
    tally->longest_ms = number_max(tally->longest_ms, duration_ms);
    add_bytes(&tally->input, input_bytes);
    add_bytes(&tally->output, output_bytes);
}

void task_counts_take(struct task_counts *tally, struct record *sample)
{
    record_init(sample, &kind_tasks);
    record_set(sample, TASKS_PUBLISHED, 0);
    record_set(sample, TASKS_COMPLETED, tally->completed);
    record_set(sample, TASKS_FAILED, tally->failed);
    record_set(sample, TASKS_SINCE_LAST, tally->recent);
    record_set(sample, TASKS_AVG_TASK_DURATION_MS,
               tally->recent > 0 ? number_divide(tally->duration_ms, tally->recent) : 0);
    record_set(sample, TASKS_MAX_TASK_DURATION_MS, tally->longest_ms);
    record_set(sample, TASKS_INPUT_BYTES_FETCHED, total_bytes(&tally->input));
    record_set(sample, TASKS_OUTPUT_BYTES_UPLOADED, total_bytes(&tally->output));
    record_set(sample, TASKS_SECONDS_SINCE_HB, 0);
    *tally = (struct task_counts){.completed = tally->completed, .failed = tally->failed};
}
