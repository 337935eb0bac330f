#include "collector/sampler/task_counts.h"

#include "lib/record/kinds/tasks.h"

static void add_bytes(struct byte_total *total, int64_t bytes)
{
    if (bytes == ABSENT)
        total->has_gap = true;
    else
        total->sum += bytes;
}

static int64_t total_bytes(const struct byte_total *total)
{
    return total->has_gap || total->sum > INT64_MAX ? ABSENT : (int64_t)total->sum;
}

void task_counts_add(struct task_counts *counts, bool failed, int64_t duration_ms,
                     int64_t input_bytes, int64_t output_bytes)
{
    counts->completed++;
    counts->failed += failed;
    counts->recent++;
    counts->duration_ms += duration_ms;
    counts->longest_ms = number_max(counts->longest_ms, duration_ms);
    add_bytes(&counts->input, input_bytes);
    add_bytes(&counts->output, output_bytes);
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
    record_set(sample, TASKS_INPUT_BYTES_FETCHED, total_bytes(&counts->input));
    record_set(sample, TASKS_OUTPUT_BYTES_UPLOADED, total_bytes(&counts->output));
    record_set(sample, TASKS_SECONDS_SINCE_HB, 0);
    *counts = (struct task_counts){.completed = counts->completed, .failed = counts->failed};
}
