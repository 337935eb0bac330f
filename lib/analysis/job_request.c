#include "lib/analysis/job_request.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/record/kinds/attempt.h"

static double get(const struct record *attempt, int field)
{
    return attempt != NULL && record_has(attempt, field) ? (double)record_get(attempt, field) : NAN;
}

static const char *get_text(const struct record *attempt, int field)
{
    return attempt != NULL ? record_get_text(attempt, field) : NULL;
}

static enum exclusivity find_exclusivity(const char *word)
{
    if (word == NULL)
        return EXCLUSIVE_UNKNOWN;
    return strcmp(word, "no") == 0          ? EXCLUSIVE_NO
           : strcmp(word, "node") == 0      ? EXCLUSIVE_NODE
           : strcmp(word, "partition") == 0 ? EXCLUSIVE_PARTITION
                                            : EXCLUSIVE_OTHER;
}

static enum memory_unit find_memory_unit(const char *word)
{
    return strcmp(word, "node") == 0  ? MEMORY_PER_NODE
           : strcmp(word, "cpu") == 0 ? MEMORY_PER_CPU
           : strcmp(word, "gpu") == 0 ? MEMORY_PER_GPU
                                      : MEMORY_PER_UNKNOWN;
}

static struct step_extent find_steps(const struct record *attempt)
{
    struct step_extent steps = {
        .count = get(attempt, ATTEMPT_SRUN_STEPS),
        .tasks = get(attempt, ATTEMPT_STEP_TASKS),
        .cpus = get(attempt, ATTEMPT_STEP_CPUS),
        .nodes = get(attempt, ATTEMPT_STEP_NODES),
    };

    steps.cpus_per_task = steps.count == 0 ? 0 : NAN;
    steps.is_complete = !isnan(steps.count + steps.tasks + steps.nodes);
    return steps;
}

struct job_request job_request_of(const struct record *attempt)
{
    const double batch = get(attempt, ATTEMPT_BATCH);
    const double longest = get(attempt, ATTEMPT_PARTITION_LIMIT_S);

    return (struct job_request){
        .is_known = !isnan(get(attempt, ATTEMPT_REQ_TASKS)),
        .mode = batch == 1   ? MODE_BATCH
                : batch == 0 ? MODE_INTERACTIVE
                             : MODE_UNKNOWN,
        .exclusive = find_exclusivity(get_text(attempt, ATTEMPT_EXCLUSIVE)),
        .names_nodes = get(attempt, ATTEMPT_REQ_NAMES_NODES) == 1,
        .excludes_nodes = get(attempt, ATTEMPT_REQ_EXCLUDES_NODES) == 1,
        .longest_seconds = longest == 0 ? INFINITY : longest,
        .fewest_nodes = get(attempt, ATTEMPT_PARTITION_MIN_NODES),
        .has_other_gres = get(attempt, ATTEMPT_REQ_OTHER_GRES) == 1,
        .nodes = get(attempt, ATTEMPT_REQ_NODES),
        .cpus = get(attempt, ATTEMPT_REQ_CPUS),
        .gpus = get(attempt, ATTEMPT_REQ_GPUS),
        .tasks = get(attempt, ATTEMPT_REQ_TASKS),
        .tasks_per_node = get(attempt, ATTEMPT_REQ_TASKS_PER_NODE),
        .tasks_per_gpu = get(attempt, ATTEMPT_REQ_TASKS_PER_GPU),
        .cpus_per_task = get(attempt, ATTEMPT_REQ_CPUS_PER_TASK),
        .cpus_per_gpu = get(attempt, ATTEMPT_REQ_CPUS_PER_GPU),
        .mem_per = find_memory_unit(text_or_empty(get_text(attempt, ATTEMPT_REQ_MEM_PER))),
        .mem_each_bytes = get(attempt, ATTEMPT_REQ_MEM_EACH_BYTES),
        .is_mem_default = get(attempt, ATTEMPT_REQ_MEM_DEFAULT) == 1,
        .gpus_per_job = get(attempt, ATTEMPT_REQ_GPUS_PER_JOB),
        .gpus_per_node = get(attempt, ATTEMPT_REQ_GPUS_PER_NODE),
        .gpus_per_socket = get(attempt, ATTEMPT_REQ_GPUS_PER_SOCKET),
        .gpus_per_task = get(attempt, ATTEMPT_REQ_GPUS_PER_TASK),
        .gpu_type = get_text(attempt, ATTEMPT_REQ_GPU_TYPE),
        .holds_gpu_shares = get(attempt, ATTEMPT_GPU_SHARES) > 0,
        .whole_seconds = NAN,
        .steps = find_steps(attempt),
    };
}
