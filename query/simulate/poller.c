/* The lines that gridlog-slurm would write. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/record/kinds/attempt.h"
#include "lib/record/kinds/scheduler.h"
#include "lib/sacct/attempt_lines.h"
#include "query/simulate/cluster.h"

#define ACCOUNTS 9

static void emit(void *context, struct record *record)
{
    struct cluster *cluster = context;

    cluster_emit(cluster, &cluster->controller, record);
}

static char *list_hosts(const struct cluster *cluster, const struct job *job)
{
    const char **names = (const char **)memory_zeroed((size_t)job->nodes, sizeof *names);

    for (int i = 0; i < job->nodes; i++)
        names[i] = cluster->nodes[job->hosts[i]].sender.host;

    char *list = hostlist_compress(names, (size_t)job->nodes);
    free((void *)names);
    return list;
}

/* One that spans nodes has a task for each core; any other is a task with threads. */
static void set_request(struct record *attempt, const struct job *job)
{
    const int cores = job_quarters_per_node(job) * QUARTER_CORES;
    const bool is_mpi = job->nodes > 1;

    for (int field = ATTEMPT_REQ_NAMES_NODES; field <= ATTEMPT_REQ_GPUS_PER_TASK; field++)
        record_set(attempt, field, 0);
    record_set(attempt, ATTEMPT_BATCH, 1);
    record_set_text(attempt, ATTEMPT_EXCLUSIVE, "no");
    record_set(attempt, ATTEMPT_PARTITION_LIMIT_S, 0);
    record_set(attempt, ATTEMPT_REQ_TASKS, is_mpi ? job->nodes * cores : 1);
    record_set(attempt, is_mpi ? ATTEMPT_REQ_TASKS_PER_NODE : ATTEMPT_REQ_CPUS_PER_TASK, cores);
    record_set_text(attempt, ATTEMPT_REQ_MEM_PER, "node");
    record_set(attempt, ATTEMPT_REQ_MEM_EACH_BYTES, job_quarters_per_node(job) * QUARTER_BYTES);
    record_set(attempt, ATTEMPT_REQ_MEM_DEFAULT, 0);
    if (job->workload->needs_gpus)
        record_set(attempt, ATTEMPT_REQ_GPUS_PER_NODE, job_quarters_per_node(job));
}

static void set_resources(struct record *attempt, const struct job *job)
{
    static const int requested[] = {ATTEMPT_REQ_NODES, ATTEMPT_REQ_CPUS, ATTEMPT_REQ_MEM_BYTES,
                                    ATTEMPT_REQ_GPUS};
    static const int allocated[] = {ATTEMPT_NODES, ATTEMPT_CPUS, ATTEMPT_MEM_BYTES, ATTEMPT_GPUS};
    const int64_t quarters = (int64_t)job->nodes * job_quarters_per_node(job);
    const int64_t amounts[] = {job->nodes, quarters * QUARTER_CORES, quarters * QUARTER_BYTES,
                               job->workload->needs_gpus ? quarters : 0};

    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        record_set(attempt, requested[i], amounts[i]);
        record_set(attempt, allocated[i], job->hosts != NULL ? amounts[i] : ABSENT);
    }
    record_set(attempt, ATTEMPT_TIME_LIMIT_S, job->limit / SECOND_MS);
}

static void set_state(struct record *attempt, const struct job *job, const char *state)
{
    const enum attempt_phase phase = attempt_find_state(state)->phase;
    const bool is_inactive = phase == ATTEMPT_IS_PENDING && job->eligible > attempt->at;

    record_set_text(attempt, ATTEMPT_STATE, state);
    record_set_text(attempt, ATTEMPT_REASON, job->reason);
    record_set(attempt, ATTEMPT_ELIGIBLE, is_inactive ? ABSENT : job->eligible);
    if (phase == ATTEMPT_IS_PENDING)
        record_set(attempt, ATTEMPT_INACTIVE, is_inactive);
    else
        record_set(attempt, ATTEMPT_STARTED, job->started);
    if (phase == ATTEMPT_IS_ENDED) {
        const bool exited = strcmp(state, "COMPLETED") == 0 || strcmp(state, "FAILED") == 0;

        record_set(attempt, ATTEMPT_ENDED, job->ended);
        record_set(attempt, ATTEMPT_EXIT_CODE, strcmp(state, "FAILED") == 0);
        record_set(attempt, ATTEMPT_SIGNAL, exited ? 0 : 15);
    }
}

void poller_state_job(struct cluster *cluster, const struct job *job, const char *state, int64_t at)
{
    char *hosts = job->hosts != NULL ? list_hosts(cluster, job) : NULL;
    char user[24], account[24], tasks[48];
    struct record attempt;

    snprintf(user, sizeof user, "user%02d", job->user);
    snprintf(account, sizeof account, "project%02d", 1 + job->user % ACCOUNTS);
    snprintf(tasks, sizeof tasks, "%" PRId64 "-%" PRId64, job->array_task,
             job->array_task + job->count - 1);
    cluster_begin_line(cluster, &cluster->controller, &attempt, &kind_attempt, at, ABSENT);
    record_set_text(&attempt, ATTEMPT_SOURCE, SOURCE_POLL);
    record_set(&attempt, ATTEMPT_JOB, job->id);
    record_set(&attempt, ATTEMPT_SUBMITTED, job->submitted);
    record_set(&attempt, ATTEMPT_ARRAY_JOB, job->array_job);
    if (job->count > 1)
        record_set_text(&attempt, ATTEMPT_ARRAY_TASKS, tasks);
    else if (job->array_job != ABSENT)
        record_set(&attempt, ATTEMPT_ARRAY_TASK, job->array_task);
    record_set(&attempt, ATTEMPT_COUNT, job->count);
    record_set(&attempt, ATTEMPT_RESTARTS, job->restarts);
    record_set_text(&attempt, ATTEMPT_NAME, job->workload->name);
    record_set_text(&attempt, ATTEMPT_USER, user);
    record_set(&attempt, ATTEMPT_UID, job_uid(job));
    record_set_text(&attempt, ATTEMPT_ACCOUNT, account);
    record_set_text(&attempt, ATTEMPT_PARTITION,
                    cluster->partitions[job->workload->needs_gpus].name);
    record_set_text(&attempt, ATTEMPT_QOS, "normal");
    record_set_text(&attempt, ATTEMPT_NODE_LIST, hosts);
    set_state(&attempt, job, state);
    set_resources(&attempt, job);
    set_request(&attempt, job);
    attempt_lines_attempt(&attempt, emit, cluster);
    free(hosts);
}

static const char *node_state(const struct node *node)
{
    static const char *const states[][3] = {
        [NODE_UP] = {"IDLE", "MIXED", "ALLOCATED"},
        [NODE_DRAINED] = {"IDLE+DRAIN", "MIXED+DRAIN", "ALLOCATED+DRAIN"},
        [NODE_DOWN] = {"DOWN+NOT_RESPONDING", "DOWN+NOT_RESPONDING", "DOWN+NOT_RESPONDING"},
    };

    return states[node->health][(node->held > 0) + (node->held == QUARTERS)];
}

static void list_node(struct cluster *cluster, struct node *node, int64_t at)
{
    static const char *const reasons[] = {
        [NODE_UP] = NULL, [NODE_DRAINED] = "simulated maintenance", [NODE_DOWN] = "Not responding"};
    struct record listing;

    if (node->listed_as == node_state(node))
        return;
    node->listed_as = node_state(node);
    cluster_begin_line(cluster, &cluster->controller, &listing, &kind_listing, at, ABSENT);
    record_set_text(&listing, LISTING_NODE, node->sender.host);
    record_set(&listing, LISTING_LISTED, 1);
    record_set_text(&listing, LISTING_STATE, node->listed_as);
    record_set(&listing, LISTING_DRAINED, node->health != NODE_UP);
    record_set(&listing, LISTING_POWERED_DOWN, 0);
    record_set_text(&listing, LISTING_REASON, reasons[node->health]);
    record_set_text(&listing, LISTING_PARTITIONS, cluster->partitions[node->has_gpus].name);
    record_set(&listing, LISTING_CPUS, (int64_t)NODE_CORES_ALL);
    record_set(&listing, LISTING_MEM_BYTES, QUARTERS * QUARTER_BYTES);
    record_set(&listing, LISTING_GPUS, node->has_gpus ? QUARTERS : 0);
    emit(cluster, &listing);
}

/* The first poll has stated them all already. */
static void restate_all(struct cluster *cluster, int64_t at)
{
    for (size_t i = 0; i < cluster->running.count; i++)
        poller_state_job(cluster, cluster->running.items[i], "RUNNING", at);
    for (size_t i = 0; i < COUNT_OF(cluster->partitions); i++) {
        const job_list *waiting = &cluster->partitions[i].waiting;

        for (size_t each = 0; each < waiting->count; each++)
            poller_state_job(cluster, waiting->items[each], "PENDING", at);
    }
    for (size_t i = 0; i < cluster->plan.node_count; i++)
        cluster->nodes[i].listed_as = NULL;
}

void poller_finish(struct cluster *cluster, int64_t at)
{
    const bool is_first = at == cluster->plan.start;
    const bool is_full = at >= cluster->next_full_poll;
    size_t jobs = cluster->running.count;
    struct record poll;

    if (is_full)
        cluster->next_full_poll = at + cluster->plan.full_poll;
    if (is_full && !is_first)
        restate_all(cluster, at);
    for (size_t i = 0; i < cluster->plan.node_count; i++)
        list_node(cluster, &cluster->nodes[i], at);
    for (size_t i = 0; i < COUNT_OF(cluster->partitions); i++)
        jobs += cluster->partitions[i].waiting.count;
    cluster_begin_line(cluster, &cluster->controller, &poll, &kind_poll, at, ABSENT);
    record_set_text(&poll, POLL_SOURCE, SOURCE_POLL);
    record_set(&poll, POLL_IS_FULL, is_full);
    record_set(&poll, POLL_PREVIOUS, is_first ? ABSENT : at - cluster->period);
    record_set(&poll, POLL_PERIOD, cluster->period);
    record_set(&poll, POLL_JOBS, (int64_t)jobs);
    record_set(&poll, POLL_NODES, (int64_t)cluster->plan.node_count);
    record_set(&poll, POLL_TOOK_MS, 3 + (int64_t)jobs / 100 + prng_below(&cluster->prng, 8));
    emit(cluster, &poll);
}
