#include "query/simulate/cluster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

#define FIRST_JOB_ID 1000
#define NODES_PER_GPU_NODE 8

void cluster_new_stream(struct cluster *cluster, struct sender *sender)
{
    sender->stream = prng_next(&cluster->streams);
    sender->seq = 0;
}

void cluster_begin_line(const struct cluster *cluster, const struct sender *sender,
                        struct record *record, const struct kind *kind, int64_t at, int64_t span)
{
    record_init(record, kind);
    record->cluster = cluster->plan.name;
    record->host = sender->host;
    record->at = at;
    record->span = span;
}

void cluster_emit(struct cluster *cluster, struct sender *sender, struct record *record)
{
    record->stream = sender->stream;
    record->seq = ++sender->seq;
    sim_output_put(cluster->output, sender->index, record);
}

void cluster_set(struct record *record, int field, double value)
{
    const struct field *about = &record->kind->fields[field];
    const int64_t scaled = (int64_t)(value * (double)number_scale(about->decimals) + 0.5);

    record_set(record, field, number_min(number_max(scaled, 0), about->limit));
}

static void build_partition(struct cluster *cluster, const struct partition *partition)
{
    const int digits = (int)number_max(3, snprintf(NULL, 0, "%zu", cluster->plan.node_count));

    for (size_t i = 0; i < partition->count; i++) {
        struct node *node = &cluster->nodes[partition->first + i];

        snprintf(node->sender.host, sizeof node->sender.host, "%s%0*u",
                 partition->has_gpus ? "simgpu" : "sim", (int)number_min(digits, 10),
                 (unsigned)i + 1);
        node->sender.index = partition->first + i + 1;
        node->has_gpus = partition->has_gpus;
        node->booted = cluster->plan.start;
        cluster_new_stream(cluster, &node->sender);
    }
}

/* A store takes a stream's line only once, so runs that differ at all must not share a stream. */
static uint64_t fingerprint(const struct plan *plan)
{
    const uint64_t parts[] = {text_hash(plan->name, strlen(plan->name)),
                              plan->node_count,
                              plan->seed,
                              (uint64_t)plan->start,
                              (uint64_t)plan->epoch,
                              (uint64_t)plan->full_poll};
    struct prng mixer = {0};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        mixer.state = prng_next(&mixer) ^ parts[i];
    return prng_next(&mixer);
}

struct cluster *cluster_open(const struct plan *plan, struct sim_output *output)
{
    struct cluster *cluster = memory_zeroed(1, sizeof *cluster);
    const size_t with_gpus = plan->node_count / NODES_PER_GPU_NODE;
    const size_t without = plan->node_count - with_gpus;

    *cluster = (struct cluster){
        .plan = *plan,
        .output = output,
        .prng = {plan->seed},
        .streams = {fingerprint(plan)},
        .controller = {.host = "simctl"},
        .nodes = memory_zeroed(plan->node_count, sizeof(struct node)),
        .partitions = {{.name = "cpu", .count = without},
                       {.name = "gpu", .has_gpus = true, .first = without, .count = with_gpus}},
        .period = plan->epoch < 30 * SECOND_MS ? 10 * SECOND_MS : 30 * SECOND_MS,
        .next_poll = plan->start,
        .next_sample = plan->start + plan->epoch,
        .next_id = FIRST_JOB_ID,
    };
    cluster_new_stream(cluster, &cluster->controller);
    for (size_t i = 0; i < COUNT_OF(cluster->partitions); i++)
        build_partition(cluster, &cluster->partitions[i]);
    return cluster;
}

int64_t cluster_next_time(const struct cluster *cluster)
{
    return number_min(cluster->next_poll, cluster->next_sample);
}

void cluster_step(struct cluster *cluster)
{
    if (cluster->next_poll < cluster->next_sample) {
        queue_poll(cluster, cluster->next_poll);
        cluster->next_poll += cluster->period;
        return;
    }
    for (size_t i = 0; i < cluster->plan.node_count; i++)
        node_sample(cluster, &cluster->nodes[i], cluster->next_sample);
    cluster->next_sample += cluster->plan.epoch;
}

static void free_jobs(job_list *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        free(jobs->items[i]->hosts);
        free(jobs->items[i]);
    }
    free((void *)jobs->items);
}

void cluster_close(struct cluster *cluster)
{
    for (size_t i = 0; i < COUNT_OF(cluster->partitions); i++)
        free_jobs(&cluster->partitions[i].waiting);
    free_jobs(&cluster->running);
    free(cluster->nodes);
    free(cluster);
}
