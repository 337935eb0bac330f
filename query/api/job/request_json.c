/* The JSON of what a job asked for, and of how wide its steps were. */
#include "query/api/job/job_json.h"

/* Only an option that was given is a member; `known` tells whether the others were not. */
static void put_option(json_object *options, const char *key, double value)
{
    if (value > 0)
        reply_put(options, key, reply_real(value, 0));
}

static json_object *describe_options(const struct job_request *request)
{
    static const char *const memory_keys[] = {[MEMORY_PER_NODE] = "mem_per_node_bytes",
                                              [MEMORY_PER_CPU] = "mem_per_cpu_bytes",
                                              [MEMORY_PER_GPU] = "mem_per_gpu_bytes"};
    json_object *options = reply_object();

    put_option(options, "ntasks", request->tasks);
    put_option(options, "ntasks_per_node", request->tasks_per_node);
    put_option(options, "ntasks_per_gpu", request->tasks_per_gpu);
    put_option(options, "cpus_per_task", request->cpus_per_task);
    put_option(options, "cpus_per_gpu", request->cpus_per_gpu);
    if (request->mem_per != MEMORY_PER_UNKNOWN)
        reply_put(options, memory_keys[request->mem_per], reply_real(request->mem_each_bytes, 0));
    put_option(options, "gpus", request->gpus_per_job);
    put_option(options, "gpus_per_node", request->gpus_per_node);
    put_option(options, "gpus_per_socket", request->gpus_per_socket);
    put_option(options, "gpus_per_task", request->gpus_per_task);
    if (request->gpu_type != NULL)
        reply_put(options, "gpu_type", reply_text(request->gpu_type));
    return options;
}

static json_object *describe_request(const struct record *attempt)
{
    static const char *const modes[] = {[MODE_BATCH] = "batch", [MODE_INTERACTIVE] = "interactive"};
    const struct job_request request = job_request_of(attempt);
    json_object *object = reply_object();

    reply_put(object, "known", json_object_new_boolean(request.is_known));
    reply_put(object, "mode", reply_text(modes[request.mode]));
    reply_put(object, "exclusive", reply_text(record_get_text(attempt, ATTEMPT_EXCLUSIVE)));
    reply_put(object, "mem_is_default",
              request.is_known ? json_object_new_boolean(request.is_mem_default) : NULL);
    reply_put(object, "options", describe_options(&request));
    return object;
}

static json_object *describe_steps(struct step_extent steps)
{
    json_object *object = reply_object();

    reply_put(object, "complete", json_object_new_boolean(steps.is_complete));
    reply_put(object, "count", reply_real(steps.count, 0));
    reply_put(object, "tasks", reply_real(steps.tasks, 0));
    reply_put(object, "cpus", reply_real(steps.cpus, 0));
    reply_put(object, "cpus_per_task", reply_real(steps.cpus_per_task, 0));
    reply_put(object, "nodes", reply_real(steps.nodes, 0));
    return object;
}

void job_request_put(const struct job_analysis *analysis, struct step_extent steps,
                     json_object *entry)
{
    const bool is_slurms = analysis->stats.is_slurms;

    reply_put(entry, "request",
              is_slurms && analysis->record != NULL ? describe_request(analysis->record) : NULL);
    reply_put(entry, "widest_step",
              is_slurms && analysis->has_started ? describe_steps(steps) : NULL);
    reply_put(entry, "whole_seconds", reply_real(analysis->stats.request.whole_seconds, 3));
}
