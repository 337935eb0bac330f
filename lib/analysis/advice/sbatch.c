#include "lib/analysis/advice/sbatch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/rule.h"
#include "lib/base/text.h"

bool sbatch_check(const struct sbatch_request *request, struct error *error)
{
    static const enum sbatch_name pairs[][2] = {
        {SBATCH_MEM, SBATCH_MEM_PER_CPU},
        {SBATCH_MEM, SBATCH_MEM_PER_GPU},
        {SBATCH_MEM_PER_CPU, SBATCH_MEM_PER_GPU},
        {SBATCH_CPUS_PER_TASK, SBATCH_CPUS_PER_GPU},
        {SBATCH_NTASKS_PER_GPU, SBATCH_NTASKS_PER_NODE},
        {SBATCH_NTASKS_PER_GPU, SBATCH_GPUS_PER_TASK},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (request->value[pairs[i][0]] > 0 && request->value[pairs[i][1]] > 0)
            return error_set(error, "sbatch does not take both --%s and --%s; leave out one",
                             sbatch_names[pairs[i][0]], sbatch_names[pairs[i][1]]);
    }
    return true;
}

static void copy_options(struct sbatch_request *request, const struct job_request *asked)
{
    double *value = request->value;

    value[SBATCH_NODES] = asked->nodes > 1 ? asked->nodes : 0;
    value[SBATCH_NTASKS] = asked->tasks;
    value[SBATCH_NTASKS_PER_NODE] = asked->tasks_per_node;
    value[SBATCH_NTASKS_PER_GPU] = asked->tasks_per_gpu;
    value[SBATCH_CPUS_PER_TASK] = asked->cpus_per_gpu > 0 ? 0 : asked->cpus_per_task;
    value[SBATCH_CPUS_PER_GPU] = asked->cpus_per_gpu;
    value[SBATCH_EXCLUSIVE] = asked->exclusive == EXCLUSIVE_NODE;
    value[SBATCH_NODELIST] = asked->names_nodes;
    value[SBATCH_EXCLUDE] = asked->excludes_nodes;
    value[SBATCH_GRES] = asked->gpus_per_node;
    value[SBATCH_GPUS] = asked->gpus_per_job;
    value[SBATCH_GPUS_PER_TASK] = asked->gpus_per_task;
    if (asked->gpus_per_socket > 0)
        request->fixed_by = "gpus-per-socket";
    if (strchr(request->gpu_type, ',') != NULL)
        request->fixed_by = sbatch_names[SBATCH_GRES];
}

struct sbatch_request sbatch_request_of(const struct job_stats *stats)
{
    static const enum sbatch_name memory_names[] = {[MEMORY_PER_NODE] = SBATCH_MEM,
                                                    [MEMORY_PER_CPU] = SBATCH_MEM_PER_CPU,
                                                    [MEMORY_PER_GPU] = SBATCH_MEM_PER_GPU};
    const struct job_request *asked = &stats->request;
    struct sbatch_request request = {.origin =
                                         asked->is_known ? SBATCH_FROM_SLURM : SBATCH_FROM_TOTALS};
    double *value = request.value;

    snprintf(request.gpu_type, sizeof request.gpu_type, "%s", text_or_empty(asked->gpu_type));
    if (asked->is_known) {
        copy_options(&request, asked);
    } else {
        value[SBATCH_NODES] = value[SBATCH_NTASKS] = stats->node_count;
        value[SBATCH_CPUS_PER_TASK] = ceil(fmin(asked->cpus, stats->cpus) / stats->node_count);
    }
    if (asked->mem_per != MEMORY_PER_UNKNOWN && !asked->is_mem_default)
        value[memory_names[asked->mem_per]] =
            asked->mem_each_bytes == 0 ? INFINITY : asked->mem_each_bytes / MIB;
    value[SBATCH_TIME] = ceil(stats->time_limit / 60);
    for (int name = 0; name < SBATCH_NAME_COUNT; name++)
        value[name] = fmax(value[name], 0);
    request.most_nodes = value[SBATCH_NODES] > 0 ? stats->node_count : 0;
    return request;
}

static double count_gpus_without_tasks(const struct sbatch_request *request, double nodes)
{
    const double *value = request->value;

    return value[SBATCH_GPUS] > 0 ? value[SBATCH_GPUS]
                                  : nodes * fmax(value[SBATCH_GRES], value[SBATCH_GPUS_PER_NODE]);
}

double sbatch_count_tasks(const struct sbatch_request *request, double nodes)
{
    const double *value = request->value;
    const double gpus = count_gpus_without_tasks(request, nodes);

    if (gpus > 0 && value[SBATCH_NTASKS_PER_GPU] > 0) /* whatever --ntasks says */
        return gpus * value[SBATCH_NTASKS_PER_GPU];
    if (value[SBATCH_NTASKS] > 0)
        return value[SBATCH_NTASKS];
    if (value[SBATCH_NTASKS_PER_NODE] > 0)
        return nodes * value[SBATCH_NTASKS_PER_NODE];
    return gpus > 0 && value[SBATCH_GPUS_PER_TASK] > 0 ? ceil(gpus / value[SBATCH_GPUS_PER_TASK])
                                                       : nodes;
}

double sbatch_count_gpus(const struct sbatch_request *request, double nodes)
{
    const double *value = request->value;
    const double tasks = sbatch_count_tasks(request, nodes);
    const double gpus = count_gpus_without_tasks(request, nodes);

    if (gpus > 0)
        return gpus;
    return value[SBATCH_NTASKS_PER_GPU] > 0 ? ceil(tasks / value[SBATCH_NTASKS_PER_GPU])
                                            : tasks * value[SBATCH_GPUS_PER_TASK];
}

/* The option by which two requests differ, or SBATCH_NAME_COUNT. */
static enum sbatch_name compare_options(const struct sbatch_request *script,
                                        const struct sbatch_request *ran,
                                        const struct job_stats *run)
{
    static const enum sbatch_name same[] = {SBATCH_CPUS_PER_GPU, SBATCH_MEM, SBATCH_MEM_PER_CPU,
                                            SBATCH_MEM_PER_GPU};
    const double *ours = script->value;
    const double *theirs = ran->value;
    const double nodes = run->node_count;

    if (script->fixed_by == NULL &&
        sbatch_count_tasks(script, nodes) != sbatch_count_tasks(ran, nodes))
        return ours[SBATCH_NTASKS] == 0 && ours[SBATCH_NTASKS_PER_NODE] > 0 ? SBATCH_NTASKS_PER_NODE
                                                                            : SBATCH_NTASKS;
    if (script->fixed_by == NULL && ours[SBATCH_CPUS_PER_GPU] == 0 &&
        fmax(ours[SBATCH_CPUS_PER_TASK], 1) != fmax(theirs[SBATCH_CPUS_PER_TASK], 1))
        return SBATCH_CPUS_PER_TASK;
    if (ours[SBATCH_EXCLUSIVE] != theirs[SBATCH_EXCLUSIVE] &&
        run->request.exclusive != EXCLUSIVE_PARTITION)
        return SBATCH_EXCLUSIVE;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        if (ours[same[i]] != theirs[same[i]] && (ours[same[i]] > 0 || theirs[same[i]] > 0))
            return same[i];
    }
    return SBATCH_NAME_COUNT;
}

/* The same where only the run's totals are known. */
static enum sbatch_name compare_totals(const struct sbatch_request *script,
                                       const struct job_stats *run)
{
    const double *ours = script->value;
    const double cpus =
        fmax(sbatch_count_tasks(script, run->node_count) * fmax(ours[SBATCH_CPUS_PER_TASK], 1),
             sbatch_count_gpus(script, run->node_count) * ours[SBATCH_CPUS_PER_GPU]);
    const double mebibytes = run->mem_bytes / MIB;

    if (script->fixed_by == NULL && cpus != run->request.cpus && cpus != run->cpus)
        return ours[SBATCH_CPUS_PER_TASK] > 0 ? SBATCH_CPUS_PER_TASK : SBATCH_NTASKS;
    if (ours[SBATCH_MEM] > 0 && isfinite(ours[SBATCH_MEM]) &&
        fabs(ours[SBATCH_MEM] * run->node_count - mebibytes) > run->node_count)
        return SBATCH_MEM;
    if (ours[SBATCH_MEM_PER_CPU] > 0 && fabs(ours[SBATCH_MEM_PER_CPU] * cpus - mebibytes) > cpus &&
        fabs(ours[SBATCH_MEM_PER_CPU] * run->cpus - mebibytes) > cpus)
        return SBATCH_MEM_PER_CPU;
    return SBATCH_NAME_COUNT;
}

static enum sbatch_name compare(const struct sbatch_request *script,
                                const struct sbatch_request *ran, const struct job_stats *run)
{
    const double *ours = script->value;
    const double nodes = run->node_count;
    const double limit = ran->value[SBATCH_TIME];
    const double gpus = ran->origin == SBATCH_FROM_SLURM ? sbatch_count_gpus(ran, nodes)
                                                         : fmin(run->request.gpus, run->gpus);

    /* sbatch takes fewer nodes than it is told to if there are too few tasks for them. */
    if (ours[SBATCH_NODES] > 0 &&
        (nodes > script->most_nodes ||
         nodes < fmin(ours[SBATCH_NODES], sbatch_count_tasks(script, ours[SBATCH_NODES]))))
        return SBATCH_NODES;
    if (ours[SBATCH_TIME] > 0 && limit > 0 && isfinite(ours[SBATCH_TIME]) &&
        (limit > ours[SBATCH_TIME] || (limit < ours[SBATCH_TIME] && ours[SBATCH_TIME_MIN] == 0)))
        return SBATCH_TIME;
    if (script->fixed_by == NULL &&
        (gpus != sbatch_count_gpus(script, nodes) ||
         (ran->origin == SBATCH_FROM_SLURM && strcmp(script->gpu_type, ran->gpu_type) != 0)))
        return SBATCH_GPUS;
    return ran->origin == SBATCH_FROM_SLURM ? compare_options(script, ran, run)
                                            : compare_totals(script, run);
}

bool sbatch_differs(const struct sbatch_request *script, const struct job_stats *run,
                    char *difference, size_t size)
{
    struct sbatch_request ran = sbatch_request_of(run);
    const enum sbatch_name name = compare(script, &ran, run);

    if (name == SBATCH_NAME_COUNT)
        return false;
    ran.value[SBATCH_NODES] = run->node_count;
    ran.value[SBATCH_GPUS] = fmax(sbatch_count_gpus(&ran, run->node_count), run->request.gpus);
    ran.value[SBATCH_NTASKS] = sbatch_count_tasks(&ran, run->node_count);
    ran.value[SBATCH_MEM] = isinf(ran.value[SBATCH_MEM]) ? 0 : ran.value[SBATCH_MEM];

    char *value = sbatch_write_value(&ran, name);
    if (ran.origin == SBATCH_FROM_TOTALS && name != SBATCH_TIME)
        snprintf(difference, size, "held %s, %s, %s and %s",
                 quantity_count(run->node_count, "node").text,
                 quantity_count(run->cpus, "CPU").text, quantity_count(run->gpus, "GPU").text,
                 quantity_bytes(run->mem_bytes).text);
    else if (name == SBATCH_EXCLUSIVE && ran.value[name] > 0)
        snprintf(difference, size, "had --exclusive");
    else if (ran.value[name] > 0)
        snprintf(difference, size, "had --%s=%s", sbatch_names[name], value);
    else if (name == SBATCH_GPUS)
        snprintf(difference, size, "had no GPU");
    else
        snprintf(difference, size, "did not have that --%s", sbatch_names[name]);
    free(value);
    return true;
}
