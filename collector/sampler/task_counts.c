#include "collector/sampler/task_counts.h"

#include "collector/sampler/counter.h"
#include "lib/record/kinds/tasks.h"

void task_counts_add(struct task_counts *counts, bool failed, int64_t duration_ms,
                     int64_t input_bytes, int64_t output_bytes)
{
    counts->completed++;
    counts->failed += failed;
    counts->recent++;
    counts->duration_ms += duration_ms;
    counts->longest_ms = number_max(counts->longest_ms, duration_ms);
    counts->input_bytes = amount_add(counts->input_bytes, input_bytes);
    counts->output_bytes = amount_add(counts->output_bytes, output_bytes);
}

void task_counts_take(struct task_counts *counts, struct record *sample)
{
    record_init(sample, &kind_tasks);
    record_set(sample, TASKS_PUBLISHED, 0);
    record_set(sample, TASKS_COMPLETED, counts->completed);
    record_set(sample, TASKS_FAILED, counts->failed);
    record_set(sample, TASKS_SINCE_LAST, counts->recent);
    record_set(sample, TASKS_AVG_TASK_DURATION_MS,
               counts->recent > 0 ? number_divide(counts->duration_ms, counts->recent) : 0);
    record_set(sample, TASKS_MAX_TASK_DURATION_MS, counts->longest_ms);
    record_set(sample, TASKS_INPUT_BYTES_FETCHED, counts->input_bytes);
    record_set(sample, TASKS_OUTPUT_BYTES_UPLOADED, counts->output_bytes);
    record_set(sample, TASKS_SECONDS_SINCE_HB, 0);
    *counts = (struct task_counts){.completed = counts->completed, .failed = counts->failed};
}
