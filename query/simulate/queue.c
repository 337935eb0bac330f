/* The scheduler: jobs are submitted, start and end; nodes fail, are drained and come back. */
#include <stdlib.h>
#include <string.h>

#include "query/simulate/cluster.h"

#define USERS 40
#define HOURS_TO_A_FAULT 250.0
#define TIDE_MS (6 * HOUR_MS)
#define PATIENCE_MS (45 * MINUTE_MS)

/* The nodes of a partition that can take a job. */
struct free_nodes {
    VECTOR(size_t) idle, shared;
    bool reserves_idle; /* for a job that waits for whole nodes */
    bool is_closed;     /* since that job has waited too long */
};

static int64_t quarters_of(const struct job *job)
{
    return job->count * job->nodes * job_quarters_per_node(job);
}

static struct partition *partition_of(struct cluster *cluster, const struct job *job)
{
    return &cluster->partitions[job->workload->needs_gpus];
}

static int64_t whole_seconds(double ms)
{
    return number_ceil((int64_t)ms, SECOND_MS);
}

/* Many are short and a few long: from 4 minutes to 8.5 hours. */
static int64_t draw_length(struct prng *prng, const struct workload *workload)
{
    const int64_t least = 4 * MINUTE_MS
                          << (workload->is_array            ? prng_below(prng, 3)
                              : workload->flaw != FLAW_NONE ? 3 + prng_below(prng, 3)
                                                            : 1 + prng_below(prng, 6));

    return whole_seconds((double)least * prng_between(prng, 1, 2));
}

static int draw_nodes(struct prng *prng, const struct workload *workload, size_t available)
{
    const int64_t most = number_min(workload->nodes, number_max(2, (int64_t)available / 6));
    int64_t nodes = workload->nodes > 1 && workload->flaw != FLAW_NONE ? 2 : 1;

    while (nodes * 2 <= most && prng_of(prng, workload->nodes > 16 ? 0.8 : 0.55))
        nodes *= 2;
    return (int)number_min(nodes, (int64_t)available);
}

/* Each user keeps to a few workloads, so that rankings by user have something to show. */
static int draw_user(struct prng *prng, const struct workload *workload)
{
    struct prng regulars = {(uint64_t)workload->name[0] * 131 + strlen(workload->name)};
    const int64_t among = workload->weight < 5 ? 2 : 8;

    regulars.state += (uint64_t)prng_below(prng, 1 + prng_below(prng, among));
    return 1 + (int)prng_below(&regulars, USERS);
}

static void submit(struct cluster *cluster, struct partition *partition, int64_t submitted)
{
    struct prng *prng = &cluster->prng;
    struct job *job = memory_zeroed(1, sizeof *job);

    job->workload = workload_draw(prng, partition->has_gpus);
    job->id = cluster->next_id++;
    job->array_job = job->workload->is_array ? job->id : ABSENT;
    job->count = job->workload->is_array
                     ? 2 + prng_below(prng, number_min(40, 2 * (int64_t)partition->count))
                     : 1;
    job->user = draw_user(prng, job->workload);
    job->nodes = draw_nodes(prng, job->workload, partition->count);
    job->submitted = job->eligible = submitted;
    if (prng_of(prng, 0.08))
        job->eligible += whole_seconds(prng_between(prng, 5, 60) * MINUTE_MS);
    job->length = draw_length(prng, job->workload);
    job->limit = job->workload->flaw == FLAW_LONG_LIMIT
                     ? 2 * DAY_MS
                     : number_ceil(job->length * 5 / 4, 5 * MINUTE_MS);
    partition->demand += quarters_of(job);
    VECTOR_PUSH(&partition->waiting, job);
}

/* Demand varies between 0.85 and 1.45 times the partition, which bounds the queue. */
static void take_submissions(struct cluster *cluster, struct partition *partition, int64_t at)
{
    const int64_t age = at - cluster->plan.start;
    const double phase = (double)((age + TIDE_MS / 4) % TIDE_MS) / TIDE_MS;
    const double level = 0.85 + 1.2 * (phase < 0.5 ? phase : 1 - phase);
    const double wanted = level * (double)partition->count * QUARTERS;
    const int64_t window = age == 0 ? number_min(20 * MINUTE_MS, at) : cluster->period;

    while ((double)partition->demand < wanted) {
        const int64_t ago = prng_below(&cluster->prng, number_max(1, window / SECOND_MS));

        submit(cluster, partition, at - ago * SECOND_MS);
    }
}

static void draw_end_state(struct prng *prng, struct job *job)
{
    const double draw = prng_between(prng, 0, 1);
    const double length = prng_jitter(prng, (double)job->length, 0.1);
    int64_t lasts = whole_seconds(length);

    job->end_state = "COMPLETED";
    if (job->workload->flaw == FLAW_STALL || draw < 0.03) {
        job->end_state = "TIMEOUT";
        lasts = job->limit;
    } else if (job->workload->flaw == FLAW_LEAK && draw < 0.5) {
        job->end_state = "OUT_OF_MEMORY";
    } else if (draw < 0.14) {
        job->end_state = draw < 0.09 ? "FAILED" : draw < 0.13 ? "CANCELLED" : "PREEMPTED";
        lasts = whole_seconds(length * prng_between(prng, 0.02, 0.6));
    }
    job->ended = job->started + lasts;
    job->speed = prng_jitter(prng, 1, 0.25);
}

static bool fits(const struct free_nodes *free_nodes, const struct job *job)
{
    const size_t idle = free_nodes->reserves_idle ? 0 : free_nodes->idle.count;

    if (free_nodes->is_closed)
        return false;
    return job->workload->nodes > 0 ? idle >= (size_t)job->nodes
                                    : idle + free_nodes->shared.count > 0;
}

static size_t take_node(struct cluster *cluster, struct free_nodes *free_nodes,
                        const struct job *job)
{
    const bool shares = job->workload->nodes == 0 && free_nodes->shared.count > 0;
    const size_t index = shares ? free_nodes->shared.items[--free_nodes->shared.count]
                                : free_nodes->idle.items[--free_nodes->idle.count];

    cluster->nodes[index].held += job_quarters_per_node(job);
    if (cluster->nodes[index].held < QUARTERS)
        VECTOR_PUSH(&free_nodes->shared, index);
    return index;
}

static void start(struct cluster *cluster, struct free_nodes *free_nodes, struct job *job,
                  int64_t at)
{
    job->started = at;
    job->reason = NULL;
    job->hosts = memory_zeroed((size_t)job->nodes, sizeof *job->hosts);
    draw_end_state(&cluster->prng, job);
    for (int rank = 0; rank < job->nodes; rank++) {
        job->hosts[rank] = take_node(cluster, free_nodes, job);

        struct job_on_node *on_node = cluster->nodes[job->hosts[rank]].jobs;
        while (on_node->job != NULL)
            on_node++;
        *on_node = (struct job_on_node){.job = job, .rank = rank, .counted_until = at};
    }
    VECTOR_PUSH(&cluster->running, job);
    poller_state_job(cluster, job, "RUNNING", at);
}

/* As in Slurm, a task that leaves its array gets a new id, but the last keeps the array's. */
static struct job *split_task(struct cluster *cluster, struct job *array)
{
    struct job *task = memory_zeroed(1, sizeof *task);

    *task = *array;
    task->id = cluster->next_id++;
    task->count = 1;
    array->array_task++;
    array->count--;
    array->reason = NULL;
    return task;
}

/* True if nothing of the job waits any longer. */
static bool try_to_start(struct cluster *cluster, struct free_nodes *free_nodes, struct job *job,
                         int64_t at)
{
    const char *reason = "Dependency";

    if (job->eligible <= at) {
        while (job->count > 1 && fits(free_nodes, job))
            start(cluster, free_nodes, split_task(cluster, job), at);
        if (fits(free_nodes, job)) {
            start(cluster, free_nodes, job, at);
            return true;
        }
        reason = free_nodes->reserves_idle ? "Priority" : "Resources";
        free_nodes->is_closed |= !free_nodes->reserves_idle && at - job->eligible > PATIENCE_MS;
        free_nodes->reserves_idle = true;
    }
    if (job->reason == NULL || strcmp(job->reason, reason) != 0) {
        job->reason = reason;
        poller_state_job(cluster, job, "PENDING", at);
    }
    return false;
}

static void schedule(struct cluster *cluster, struct partition *partition, int64_t at)
{
    job_list *waiting = &partition->waiting;
    struct free_nodes free_nodes = {0};
    size_t kept = 0;

    for (size_t i = partition->first + partition->count; i-- > partition->first;) {
        const struct node *node = &cluster->nodes[i];

        if (node->health == NODE_UP && node->held == 0)
            VECTOR_PUSH(&free_nodes.idle, i);
        else if (node->health == NODE_UP && node->held < QUARTERS)
            VECTOR_PUSH(&free_nodes.shared, i);
    }
    for (size_t i = 0; i < waiting->count; i++) {
        if (!try_to_start(cluster, &free_nodes, waiting->items[i], at))
            waiting->items[kept++] = waiting->items[i];
    }
    waiting->count = kept;
    free(free_nodes.idle.items);
    free(free_nodes.shared.items);
}

static void finish(struct cluster *cluster, struct job *job, int64_t at)
{
    for (int rank = 0; rank < job->nodes; rank++) {
        struct node *node = &cluster->nodes[job->hosts[rank]];

        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            if (node->jobs[quarter].job == job)
                job_on_node_sample(cluster, node, quarter, at);
        }
        node->held -= job_quarters_per_node(job);
    }
    poller_state_job(cluster, job, job->end_state, at);
    free(job->hosts);
    job->hosts = NULL;

    const bool is_blameless =
        strcmp(job->end_state, "NODE_FAIL") == 0 || strcmp(job->end_state, "PREEMPTED") == 0;
    if (is_blameless && job->restarts < 2) {
        job->restarts++;
        job->submitted = job->ended;
        job->eligible = job->ended + 2 * MINUTE_MS;
        VECTOR_PUSH(&partition_of(cluster, job)->waiting, job);
    } else {
        partition_of(cluster, job)->demand -= quarters_of(job);
        free(job);
    }
}

static void finish_due_jobs(struct cluster *cluster, int64_t at)
{
    job_list *running = &cluster->running;
    size_t kept = 0;

    for (size_t i = 0; i < running->count; i++) {
        if (running->items[i]->ended <= at)
            finish(cluster, running->items[i], at);
        else
            running->items[kept++] = running->items[i];
    }
    running->count = kept;
}

/* The node stops writing lines, and its jobs fail. */
static void crash(struct node *node, int64_t at)
{
    node->health = NODE_DOWN;
    for (struct job_on_node *on_node = node->jobs; on_node < node->jobs + QUARTERS; on_node++) {
        if (on_node->job != NULL && on_node->job->ended > at) {
            on_node->job->ended = at;
            on_node->job->end_state = "NODE_FAIL";
        }
        on_node->job = NULL;
    }
}

static void reboot(struct cluster *cluster, struct node *node, int64_t at)
{
    *node = (struct node){.sender = node->sender, .has_gpus = node->has_gpus, .booted = at};
    cluster_new_stream(cluster, &node->sender);
}

static void update_health(struct cluster *cluster, struct node *node, int64_t at)
{
    struct prng *prng = &cluster->prng;

    if (node->health == NODE_DOWN && at >= node->repaired_at) {
        reboot(cluster, node, at);
    } else if (node->health == NODE_DRAINED && at >= node->repaired_at) {
        node->health = NODE_UP;
    } else if (node->health == NODE_UP &&
               prng_of(prng, (double)cluster->period / (HOURS_TO_A_FAULT * HOUR_MS))) {
        node->repaired_at = at + whole_seconds(prng_between(prng, 0.5, 5) * HOUR_MS);
        if (prng_of(prng, 0.5))
            crash(node, at);
        else
            node->health = NODE_DRAINED;
    }
}

void queue_poll(struct cluster *cluster, int64_t at)
{
    for (size_t i = 0; i < cluster->plan.node_count; i++)
        update_health(cluster, &cluster->nodes[i], at);
    finish_due_jobs(cluster, at);
    for (size_t i = 0; i < COUNT_OF(cluster->partitions); i++) {
        take_submissions(cluster, &cluster->partitions[i], at);
        schedule(cluster, &cluster->partitions[i], at);
    }
    poller_finish(cluster, at);
}
