#include "collector/sampler/sample.h"

#include <stdlib.h>
#include <string.h>

#include "collector/sampler/counter.h"

void sample_begin(struct sample *sample, int64_t at, int64_t span)
{
    sample->at = at;
    sample->span = span;
    sample->huge_faults = ABSENT;
    sample->cpu_times = NULL;
    sample->cpu_time_count = 0;
    sample->gpus.count = 0;
    memset(sample->is_unknown, 0, sizeof sample->is_unknown);
    record_init(&sample->node, &kind_node);
    sample_begin_sockets(sample);
}

void sample_begin_sockets(struct sample *sample)
{
    const size_t count = sample->topology.package_ids.count;

    while (sample->sockets.count < count)
        VECTOR_PUSH(&sample->sockets, (struct record){0});
    sample->sockets.count = count;
    for (size_t i = 0; i < count; i++) {
        record_init(&sample->sockets.items[i], &kind_socket);
        record_set(&sample->sockets.items[i], SOCKET_SOCKET, sample->topology.package_ids.items[i]);
    }
}

int sample_socket_of(const struct sample *sample, int64_t cpu)
{
    const struct topology *topology = &sample->topology;

    return (size_t)cpu < topology->cpus.count ? topology->cpus.items[cpu].socket : NOT_KNOWN;
}

void sample_add(struct sample *sample, int field, int64_t amount)
{
    const int64_t sum = amount_add(number_max(record_get(&sample->node, field), 0), amount);

    sample->is_unknown[field] |= sum == ABSENT;
    record_set(&sample->node, field, sample->is_unknown[field] ? ABSENT : sum);
}

static void keep_gpu(struct sample *sample, const struct record *gpu)
{
    VECTOR_PUSH(&sample->gpus, *gpu);
    for (int i = 0; i < GPU_FIELD_COUNT; i++)
        sample->gpus.items[sample->gpus.count - 1].values[i].text = NULL;
}

void sample_put(struct sample *sample, struct record *record)
{
    record->at = sample->at;
    record->span = sample->span;
    if (record->kind == &kind_gpu && sample->gpus.count < GPUS_MAX)
        keep_gpu(sample, record);
    if (sample->span != ABSENT)
        sample->put(sample->context, record);
}

static int64_t count_sockets(const struct sample *sample, const struct node_job *job)
{
    int64_t count = 0;

    for (int socket = 0; socket < (int)sample->sockets.count; socket++) {
        bool is_held = job->is_alone;

        for (size_t i = 0; i < job->cpus.count && !is_held; i++)
            is_held = sample_socket_of(sample, job->cpus.items[i]) == socket;
        count += is_held;
    }
    return count;
}

static int64_t part_of(int64_t amount, int64_t part, int64_t whole)
{
    return amount > 0 && part > 0 && whole > 0 ? number_divide((wide_int)amount * part, whole)
                                               : ABSENT;
}

/* Job lines carry the peak rates, since a job's report outlives the node's lines. */
static void set_peaks(const struct sample *sample, struct node_job *job)
{
    const struct record *node = &sample->node;
    const int64_t cores = record_get(node, NODE_CORES);

    record_set(&job->line, JOB_NODE_CORES, cores);
    if (record_get(node, NODE_MEM_TOTAL_BYTES) != ABSENT)
        record_set(&job->line, JOB_NODE_MEM_GIB, record_get(node, NODE_MEM_TOTAL_BYTES) >> 30);
    record_set(
        &job->line, JOB_PEAK_GFLOPS,
        part_of(record_get(node, NODE_PEAK_GFLOPS),
                job->cpus.count == 0 && job->is_alone ? cores : record_get(&job->line, JOB_CORES),
                cores));
    record_set(&job->line, JOB_PEAK_GB_PER_S,
               part_of(record_get(node, NODE_PEAK_MEM_GB_PER_S), count_sockets(sample, job),
                       (int64_t)sample->sockets.count));
}

void sample_put_job(struct sample *sample, struct node_job *job)
{
    if (job->line_is_due) {
        set_peaks(sample, job);
        sample->put(sample->context, &job->line);
    }
    job->line_is_due = false;
}

void sample_release(struct sample *sample)
{
    free(sample->jobs.items);
    free(sample->gpus.items);
    free(sample->sockets.items);
    free(sample->topology.cpus.items);
    free(sample->topology.package_ids.items);
}
