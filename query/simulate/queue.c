/* The scheduler: jobs are submitted, start and end; nodes fail, are drained and come back. */
#include <stdlib.h>
#include <string.h>

#include "query/simulate/cluster.h"

#define USERS 40
#define HOURS_TO_A_FAULT 250.0
#define TIDE_MS (6 * HOUR_MS)
#define PATIENCE_MS (45 * MINUTE_MS)

/* The nodes of a partition that can take a job. */
struct room {
    VECTOR(size_t) idle, shared;
    bool saves_idle; /* for a job that waits for whole nodes */
    bool is_closed;  /* since that job has waited too long */
};

static int64_t quarters_of(const struct job *job)
{
    return job->count * job->nodes * job_quarters_per_node(job);
}

static struct partition *partition_of(struct cluster *cluster, const struct job *job)
{
    return &cluster->partitions[job->habit->needs_gpus];
}

static int64_t whole_seconds(double ms)
{
    return number_ceil((int64_t)ms, SECOND_MS);
}

/* Many are short and a few long: from 4 minutes to 8.5 hours. */
static int64_t draw_length(struct prng *chance, const struct habit *habit)
{
    const int64_t least = 4 * MINUTE_MS << (habit->is_array            ? prng_below(chance, 3)
                                            : habit->flaw != FLAW_NONE ? 3 + prng_below(chance, 3)
                                                                       : 1 + prng_below(chance, 6));

    return whole_seconds((double)least * prng_between(chance, 1, 2));
}

static int draw_nodes(struct prng *chance, const struct habit *habit, size_t available)
{
    const int64_t most = number_min(habit->nodes, number_max(2, (int64_t)available / 6));
    int64_t nodes = habit->nodes > 1 && habit->flaw != FLAW_NONE ? 2 : 1;

    while (nodes * 2 <= most && prng_of(chance, habit->nodes > 16 ? 0.8 : 0.55))
        nodes *= 2;
    return (int)number_min(nodes, (int64_t)available);
}

/* Each user keeps to a few habits, so that rankings by user have something to show. */
static int draw_user(struct prng *chance, const struct habit *habit)
{
    struct prng regulars = {(uint64_t)habit->name[0] * 131 + strlen(habit->name)};
    const int64_t among = habit->weight < 5 ? 2 : 8;

    regulars.state += (uint64_t)prng_below(chance, 1 + prng_below(chance, among));
    return 1 + (int)prng_below(&regulars, USERS);
}

static void submit(struct cluster *cluster, struct partition *partition, int64_t submitted)
{
    struct prng *chance = &cluster->chance;
    struct job *job = memory_zeroed(1, sizeof *job);

    job->habit = habit_draw(chance, partition->has_gpus);
    job->id = cluster->next_id++;
    job->array_job = job->habit->is_array ? job->id : ABSENT;
    job->count = job->habit->is_array
                     ? 2 + prng_below(chance, number_min(40, 2 * (int64_t)partition->count))
                     : 1;
    job->user = draw_user(chance, job->habit);
    job->nodes = draw_nodes(chance, job->habit, partition->count);
    job->submitted = job->eligible = submitted;
    if (prng_of(chance, 0.08))
        job->eligible += whole_seconds(prng_between(chance, 5, 60) * MINUTE_MS);
    job->length = draw_length(chance, job->habit);
    job->limit = job->habit->flaw == FLAW_LONG_LIMIT
                     ? 2 * DAY_MS
                     : number_ceil(job->length * 5 / 4, 5 * MINUTE_MS);
    partition->demand += quarters_of(job);
    VECTOR_PUSH(&partition->waiting, job);
}

/* Demand ebbs and flows between 0.85 and 1.45 times the partition, which bounds the queue. */
static void take_submissions(struct cluster *cluster, struct partition *partition, int64_t at)
{
    const int64_t age = at - cluster->plan.start;
    const double phase = (double)((age + TIDE_MS / 4) % TIDE_MS) / TIDE_MS;
    const double level = 0.85 + 1.2 * (phase < 0.5 ? phase : 1 - phase);
    const double wanted = level * (double)partition->count * QUARTERS;
    const int64_t window = age == 0 ? number_min(20 * MINUTE_MS, at) : cluster->period;

    while ((double)partition->demand < wanted) {
        const int64_t ago = prng_below(&cluster->chance, number_max(1, window / SECOND_MS));

        submit(cluster, partition, at - ago * SECOND_MS);
    }
}

static void seal_fate(struct prng *chance, struct job *job)
{
    const double luck = prng_between(chance, 0, 1);
    const double length = prng_blur(chance, (double)job->length, 0.1);
    int64_t lasts = whole_seconds(length);

    job->fate = "COMPLETED";
    if (job->habit->flaw == FLAW_STALL || luck < 0.03) {
        job->fate = "TIMEOUT";
        lasts = job->limit;
    } else if (job->habit->flaw == FLAW_LEAK && luck < 0.5) {
        job->fate = "OUT_OF_MEMORY";
    } else if (luck < 0.14) {
        job->fate = luck < 0.09 ? "FAILED" : luck < 0.13 ? "CANCELLED" : "PREEMPTED";
        lasts = whole_seconds(length * prng_between(chance, 0.02, 0.6));
    }
    job->ended = job->started + lasts;
    job->pace = prng_blur(chance, 1, 0.25);
}

static bool has_room(const struct room *room, const struct job *job)
{
    const size_t idle = room->saves_idle ? 0 : room->idle.count;

    if (room->is_closed)
        return false;
    return job->habit->nodes > 0 ? idle >= (size_t)job->nodes : idle + room->shared.count > 0;
}

static size_t take_node(struct cluster *cluster, struct room *room, const struct job *job)
{
    const bool shares = job->habit->nodes == 0 && room->shared.count > 0;
    const size_t index =
        shares ? room->shared.items[--room->shared.count] : room->idle.items[--room->idle.count];

    cluster->nodes[index].held += job_quarters_per_node(job);
    if (cluster->nodes[index].held < QUARTERS)
        VECTOR_PUSH(&room->shared, index);
    return index;
}

static void start(struct cluster *cluster, struct room *room, struct job *job, int64_t at)
{
    job->started = at;
    job->reason = NULL;
    job->hosts = memory_zeroed((size_t)job->nodes, sizeof *job->hosts);
    seal_fate(&cluster->chance, job);
    for (int rank = 0; rank < job->nodes; rank++) {
        job->hosts[rank] = take_node(cluster, room, job);

        struct stay *stay = cluster->nodes[job->hosts[rank]].stays;
        while (stay->job != NULL)
            stay++;
        *stay = (struct stay){.job = job, .rank = rank, .counted_until = at};
    }
    VECTOR_PUSH(&cluster->running, job);
    poller_state_job(cluster, job, "RUNNING", at);
}

/* As in Slurm, a task that leaves its array gets an id of its own, and the last keeps the array's.
 */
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
static bool try_to_start(struct cluster *cluster, struct room *room, struct job *job, int64_t at)
{
    const char *reason = "Dependency";

    if (job->eligible <= at) {
        while (job->count > 1 && has_room(room, job))
            start(cluster, room, split_task(cluster, job), at);
        if (has_room(room, job)) {
            start(cluster, room, job, at);
            return true;
        }
        reason = room->saves_idle ? "Priority" : "Resources";
        room->is_closed |= !room->saves_idle && at - job->eligible > PATIENCE_MS;
        room->saves_idle = true;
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
    struct room room = {0};
    size_t kept = 0;

    for (size_t i = partition->first + partition->count; i-- > partition->first;) {
        const struct node *node = &cluster->nodes[i];

        if (node->health == NODE_UP && node->held == 0)
            VECTOR_PUSH(&room.idle, i);
        else if (node->health == NODE_UP && node->held < QUARTERS)
            VECTOR_PUSH(&room.shared, i);
    }
    for (size_t i = 0; i < waiting->count; i++) {
        if (!try_to_start(cluster, &room, waiting->items[i], at))
            waiting->items[kept++] = waiting->items[i];
    }
    waiting->count = kept;
    free(room.idle.items);
    free(room.shared.items);
}

static void finish(struct cluster *cluster, struct job *job, int64_t at)
{
    for (int rank = 0; rank < job->nodes; rank++) {
        struct node *node = &cluster->nodes[job->hosts[rank]];

        for (int quarter = 0; quarter < QUARTERS; quarter++) {
            if (node->stays[quarter].job == job)
                stay_count(cluster, node, quarter, at);
        }
        node->held -= job_quarters_per_node(job);
    }
    poller_state_job(cluster, job, job->fate, at);
    free(job->hosts);
    job->hosts = NULL;

    const bool is_blameless =
        strcmp(job->fate, "NODE_FAIL") == 0 || strcmp(job->fate, "PREEMPTED") == 0;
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

/* It goes without a word, and takes its jobs with it. */
static void crash(struct node *node, int64_t at)
{
    node->health = NODE_DOWN;
    for (struct stay *stay = node->stays; stay < node->stays + QUARTERS; stay++) {
        if (stay->job != NULL && stay->job->ended > at) {
            stay->job->ended = at;
            stay->job->fate = "NODE_FAIL";
        }
        stay->job = NULL;
    }
}

static void reboot(struct cluster *cluster, struct node *node, int64_t at)
{
    *node = (struct node){.voice = node->voice, .has_gpus = node->has_gpus, .booted = at};
    cluster_new_stream(cluster, &node->voice);
}

static void wear(struct cluster *cluster, struct node *node, int64_t at)
{
    struct prng *chance = &cluster->chance;

    if (node->health == NODE_DOWN && at >= node->mended_at) {
        reboot(cluster, node, at);
    } else if (node->health == NODE_DRAINED && at >= node->mended_at) {
        node->health = NODE_UP;
    } else if (node->health == NODE_UP &&
               prng_of(chance, (double)cluster->period / (HOURS_TO_A_FAULT * HOUR_MS))) {
        node->mended_at = at + whole_seconds(prng_between(chance, 0.5, 5) * HOUR_MS);
        if (prng_of(chance, 0.5))
            crash(node, at);
        else
            node->health = NODE_DRAINED;
    }
}

void queue_poll(struct cluster *cluster, int64_t at)
{
    for (size_t i = 0; i < cluster->plan.node_count; i++)
        wear(cluster, &cluster->nodes[i], at);
    finish_due_jobs(cluster, at);
    for (size_t i = 0; i < COUNT_OF(cluster->partitions); i++) {
        take_submissions(cluster, &cluster->partitions[i], at);
        schedule(cluster, &cluster->partitions[i], at);
    }
    poller_finish(cluster, at);
}
