/* Simulates a job's work on one node, and its lines; the node's lines sum the same amounts. */
#include <string.h>

#include "lib/record/kinds/job.h"
#include "lib/record/kinds/step.h"
#include "query/simulate/cluster.h"

#define CLOCK_GHZ 2.5
#define SLOW_NODE_GHZ 1.4
#define GPU_BUSY_WATTS 560.0
#define MB 1e6

/* A job's activity in one interval. */
struct activity {
    double seconds, cores, working; /* the cores that it holds, and those that it uses */
    double duty;                    /* how busy each of the latter is */
    double useful;                  /* its output, against its workload's */
    double memory, gpu;
};

void work_add(struct work *sum, const struct work *part, double share)
{
    sum->user_us += part->user_us * share;
    sum->system_us += part->system_us * share;
    sum->iowait_us += part->iowait_us * share;
    sum->gflop += part->gflop * share;
    sum->vector_gflop += part->vector_gflop * share;
    sum->ginstr += part->ginstr * share;
    sum->gcycles += part->gcycles * share;
    sum->mem_gb += part->mem_gb * share;
    sum->joules += part->joules * share;
    sum->read += part->read * share;
    sum->written += part->written * share;
    sum->fs_ops += part->fs_ops * share;
    sum->fabric += part->fabric * share;
    sum->fabric_errors += part->fabric_errors * share;
    sum->ethernet += part->ethernet * share;
    sum->swapped += part->swapped * share;
}

static double whole(double amount)
{
    return (double)(int64_t)amount;
}

static double at_most(double most, double value)
{
    return value < most ? value : most;
}

static bool is_checkpointing(const struct job *job, int64_t at)
{
    return (at - job->started) / MINUTE_MS % (17 + job->id % 13) == 16;
}

static void apply_flaw(struct activity *activity, const struct job_on_node *on_node, int64_t at)
{
    const struct job *job = on_node->job;
    const double progress = (double)(at - job->started) / (double)(job->ended - job->started);
    const enum flaw flaw = job->workload->flaw;

    if (flaw == FLAW_IDLE_NODES && on_node->rank > 0)
        activity->working = activity->memory = 0;
    else if (flaw == FLAW_STALL && progress > 0.4)
        activity->working = 0;
    else if (flaw == FLAW_STRAGGLER && on_node->rank < job->nodes - 1)
        activity->useful *= 0.3;
    else if (flaw == FLAW_SWAPPING || flaw == FLAW_IO_BOUND)
        activity->duty *= 0.3;
    else if (flaw == FLAW_LEAK)
        activity->memory =
            0.1 + progress * (strcmp(job->end_state, "OUT_OF_MEMORY") == 0 ? 0.9 : 0.75);
}

static struct activity find_activity(struct prng *prng, const struct job_on_node *on_node,
                                     int64_t at)
{
    const struct job *job = on_node->job;
    const double cores = QUARTER_CORES * job_quarters_per_node(job);
    const double settled = at_most(1, 0.4 + (double)(at - job->started) / (3.0 * MINUTE_MS));
    const double pause = is_checkpointing(job, at) ? 0.55 : 1;
    struct activity activity = {
        .seconds = (double)(at - on_node->counted_until) / SECOND_MS,
        .cores = cores,
        .working = cores * job->workload->cores,
        .duty = prng_between(prng, 0.965, 0.995),
        .useful = prng_jitter(prng, pause, 0.06),
        .memory = prng_jitter(prng, job->workload->memory * settled, 0.004),
        .gpu = at_most(1, prng_jitter(prng, job->workload->gpu * pause, 0.06)),
    };

    apply_flaw(&activity, on_node, at);
    return activity;
}

static void add_traffic(struct prng *prng, struct work *work, const struct job_on_node *on_node,
                        const struct activity *activity, int64_t at)
{
    const struct job *job = on_node->job;
    const enum flaw flaw = job->workload->flaw;
    const double core_seconds = activity->working * activity->seconds;
    const double reading = flaw == FLAW_IO_BOUND ? 6 : at - job->started <= MINUTE_MS ? 2 : 0.01;
    const bool talks = job->nodes > 1 && flaw != FLAW_IDLE_NODES;
    const double messages = talks ? prng_jitter(prng, 18 * MB * core_seconds * job->speed, 0.2) : 0;

    work->read = whole(prng_jitter(prng, reading * MB * core_seconds, 0.4));
    work->written =
        whole(prng_jitter(prng, (is_checkpointing(job, at) ? 3 : 0.004) * MB * core_seconds, 0.4));
    work->fs_ops = whole((work->read + work->written) / (flaw == FLAW_IO_BOUND ? 4096 : MB));
    work->fabric = flaw == FLAW_ETHERNET ? 0 : whole(messages);
    work->ethernet = whole(flaw == FLAW_ETHERNET ? messages / 6 : 40 * core_seconds);
    if (flaw == FLAW_FABRIC_ERRORS && on_node->rank == 0)
        work->fabric_errors = whole(prng_jitter(prng, 3 * activity->seconds, 0.9));
    if (flaw == FLAW_SWAPPING)
        work->swapped = whole(prng_jitter(prng, 30 * MB * activity->seconds, 0.5));
}

static struct work do_work(struct prng *prng, const struct node *node,
                           const struct job_on_node *on_node, const struct activity *activity,
                           int64_t at)
{
    const struct job *job = on_node->job;
    const struct workload *workload = job->workload;
    const double busy = activity->working * activity->duty * activity->seconds;
    const double most_ghz =
        node->sender.index == SLOW_NODE && !node->has_gpus ? SLOW_NODE_GHZ : CLOCK_GHZ;
    const double useful = busy * activity->useful * (most_ghz / CLOCK_GHZ);
    const double in_kernel = prng_jitter(prng, workload->flaw == FLAW_CROWDED ? 0.12 : 0.015, 0.3);
    const double clock = workload->flaw == FLAW_SLOW_CLOCK ? 1.2 : most_ghz;
    const double appetite = workload->bandwidth > 0.5 ? 1 : 2 - job->speed;
    struct work work = {
        .user_us = whole(busy * 1e6 * (1 - in_kernel)),
        .system_us = whole(busy * 1e6 * in_kernel),
        .iowait_us = workload->flaw == FLAW_IO_BOUND ? busy * 2e6 : 0,
        .gflop = useful * workload->flops * job->speed * CORE_PEAK_GFLOPS,
        .gcycles = prng_jitter(prng, busy * clock, 0.01),
        .mem_gb = useful * workload->bandwidth * appetite * CORE_PEAK_GB_PER_S,
        .joules = busy * clock * (1.5 + workload->flops),
    };

    work.vector_gflop = work.gflop * prng_jitter(prng, workload->vector, 0.01);
    work.ginstr = work.gcycles * prng_jitter(prng, 2.2 - 1.6 * workload->bandwidth, 0.04);
    add_traffic(prng, &work, on_node, activity, at);
    return work;
}

static int count_jobs(const struct node *node)
{
    int count = 0;

    for (int i = 0; i < QUARTERS; i++)
        count += node->jobs[i].job != NULL;
    return count;
}

static void set_cores(struct record *line, const struct job *job, const struct activity *activity,
                      const struct work *work)
{
    const double used = activity->working > 0 ? 100 * activity->duty : 0;
    const double mean = used * activity->working / activity->cores;
    const bool is_crowded = job->workload->flaw == FLAW_CROWDED;
    const double threads = activity->working * (is_crowded ? 4 : 1);

    cluster_set(line, JOB_CPUS, activity->cores);
    cluster_set(line, JOB_CORES, activity->cores);
    cluster_set(line, JOB_NODE_CORES, NODE_CORES_ALL);
    record_set(line, JOB_NODE_MEM_GIB, MEMORY_BYTES / GIB);
    cluster_set(line, JOB_PEAK_GFLOPS, CORE_PEAK_GFLOPS * activity->cores);
    cluster_set(line, JOB_PEAK_GB_PER_S, CORE_PEAK_GB_PER_S * NODE_CORES_ALL);
    cluster_set(line, JOB_CPU_USER_US, work->user_us);
    cluster_set(line, JOB_CPU_SYSTEM_US, work->system_us);
    cluster_set(line, JOB_CPU_BUSY_PCT, mean);
    cluster_set(line, JOB_CORE_MIN_PCT, activity->working < activity->cores ? 0 : used * 0.995);
    cluster_set(line, JOB_CORE_MEAN_PCT, mean);
    cluster_set(line, JOB_CORE_MAX_PCT, used * 1.005);
    cluster_set(line, JOB_CORES_IDLE, activity->cores - activity->working);
    cluster_set(line, JOB_PROCESSES, job->nodes > 1 ? activity->working + 1 : 2);
    cluster_set(line, JOB_THREADS, threads + 1);
    cluster_set(line, JOB_THREADS_RUNNING, threads * (activity->duty > 0.9 ? 1 : activity->duty));
    cluster_set(line, JOB_CORES_RUNNING,
                activity->working * (activity->duty > 0.9 ? 1 : activity->duty));
    cluster_set(line, JOB_PSI_CPU_PCT, used * (is_crowded ? 0.95 : 0.002));
    cluster_set(line, JOB_PSI_MEM_PCT, work->swapped > 0 ? 90 - used : 0);
    cluster_set(line, JOB_PSI_IO_PCT, work->iowait_us > 0 ? 95 - used : 0);
}

static void set_memory(struct record *line, const struct job_on_node *on_node,
                       const struct work *work)
{
    const int64_t limit = job_quarters_per_node(on_node->job) * QUARTER_BYTES;
    const int64_t cache =
        number_min((int64_t)on_node->total.read, (limit - on_node->peak_bytes) / 2);

    record_set(line, JOB_MEM_USED_BYTES, on_node->used_bytes);
    cluster_set(line, JOB_MEM_USED_PCT, 100.0 * (double)on_node->used_bytes / (double)limit);
    record_set(line, JOB_MEM_ANON_BYTES, on_node->used_bytes);
    record_set(line, JOB_MEM_SHARED_BYTES, 0);
    record_set(line, JOB_MEM_CACHE_BYTES, cache);
    record_set(line, JOB_MEM_LIMIT_BYTES, limit);
    record_set(line, JOB_SWAP_BYTES, work->swapped > 0 ? 6 * GIB : 0);
    record_set(line, JOB_PEAK_USED_BYTES, on_node->peak_bytes);
    record_set(line, JOB_PEAK_CHARGED_BYTES, on_node->peak_bytes + cache);
    record_set(line, JOB_PEAK_BOUND_BYTES,
               on_node->peak_bytes + number_min(cache, GIB / 16) +
                   record_get(line, JOB_SWAP_BYTES));
    cluster_set(line, JOB_REFAULT_BYTES, work->swapped);
}

static void set_counters(struct record *line, const struct activity *activity,
                         const struct work *work)
{
    cluster_set(line, JOB_GFLOPS, work->gflop / activity->seconds);
    cluster_set(line, JOB_MEM_GB_PER_S, work->mem_gb / activity->seconds);
    cluster_set(line, JOB_COUNTED_PCT, 100);
    record_set(line, JOB_COUNTERS_HOW, JOB_MEASURED);
    record_set(line, JOB_SUSPENDED_MS, 0);
    if (activity->working == 0)
        return;
    cluster_set(line, JOB_VECTOR_PCT, 100 * work->vector_gflop / work->gflop);
    cluster_set(line, JOB_IPC, work->ginstr / work->gcycles);
    cluster_set(line, JOB_CLOCK_GHZ, work->gcycles * 1e6 / (work->user_us + work->system_us));
    if (activity->cores == NODE_CORES_ALL)
        cluster_set(line, JOB_SOCKET_BALANCE_PCT, 100);
}

static void set_traffic(struct record *line, const struct activity *activity,
                        const struct work *work, bool is_alone)
{
    cluster_set(line, JOB_READ_BYTES, work->read);
    cluster_set(line, JOB_WRITE_BYTES, work->written);
    record_set(line, JOB_MEM_GB_HOW, is_alone ? JOB_MEASURED : JOB_SHARED);
    record_set(line, JOB_TRAFFIC_HOW, is_alone ? JOB_MEASURED : JOB_SHARED);
    cluster_set(line, JOB_FABRIC_BYTES, work->fabric);
    cluster_set(line, JOB_FABRIC_ERRORS, work->fabric_errors);
    cluster_set(line, JOB_ETH_BYTES, work->ethernet);
    cluster_set(line, JOB_FS_READ_BYTES, work->read);
    cluster_set(line, JOB_FS_WRITE_BYTES, work->written);
    cluster_set(line, JOB_FS_OPS, work->fs_ops);
    cluster_set(line, JOB_ENERGY_J,
                work->joules + CORE_IDLE_WATTS * activity->seconds *
                                   (is_alone ? NODE_CORES_ALL : activity->cores));
    record_set(line, JOB_ENERGY_HOW, is_alone ? JOB_MEASURED : JOB_ESTIMATED);
}

static void set_totals(struct record *line, const struct work *total)
{
    cluster_set(line, JOB_TOTAL_GFLOP, total->gflop);
    cluster_set(line, JOB_TOTAL_GINSTR, total->ginstr);
    cluster_set(line, JOB_TOTAL_GCYCLES, total->gcycles);
    cluster_set(line, JOB_TOTAL_MEM_GB, total->mem_gb);
    cluster_set(line, JOB_TOTAL_USER_US, total->user_us);
    cluster_set(line, JOB_TOTAL_SYSTEM_US, total->system_us);
    cluster_set(line, JOB_TOTAL_READ_BYTES, total->read);
    cluster_set(line, JOB_TOTAL_WRITE_BYTES, total->written);
}

double gpu_watts(double busy)
{
    return GPU_IDLE_WATTS + busy * (GPU_BUSY_WATTS - GPU_IDLE_WATTS);
}

static void use_gpus(struct record *line, struct gpu_use *gpus, const struct job *job,
                     const struct activity *activity)
{
    const int count = job_quarters_per_node(job);
    const int64_t bytes = (int64_t)(job->workload->gpu * job->speed * 60 * GIB);

    for (int i = 0; i < count; i++) {
        gpus[i].busy_ms += activity->gpu * activity->seconds * SECOND_MS;
        gpus[i].used_bytes = bytes;
    }
    record_set(line, JOB_GPUS, count);
    record_set(line, JOB_NODE_GPUS, QUARTERS);
    record_set(line, JOB_GPU_MEM_TOTAL_BYTES, count * GPU_BYTES);
    record_set(line, JOB_GPUS_HOW, JOB_MEASURED);
    cluster_set(line, JOB_GPU_BUSY_PCT, 100 * activity->gpu);
    cluster_set(line, JOB_GPU_MIN_PCT, 100 * activity->gpu);
    cluster_set(line, JOB_GPU_SM_PCT, 85 * activity->gpu);
    record_set(line, JOB_GPU_MEM_BYTES, count * bytes);
    cluster_set(line, JOB_GPU_ENERGY_J, count * gpu_watts(activity->gpu) * activity->seconds);
}

static void leave(struct cluster *cluster, struct node *node, struct job_on_node *on_node,
                  const struct record *last)
{
    static const int copied[][2] = {
        {JOB_STEP_JOB, JOB_JOB},
        {JOB_STEP_INCARNATION, JOB_INCARNATION},
        {JOB_STEP_BEGAN, JOB_BEGAN},
        {JOB_STEP_COMMAND, JOB_COMMAND},
        {JOB_STEP_CPUS, JOB_CPUS},
        {JOB_STEP_CPU_USER_US, JOB_TOTAL_USER_US},
        {JOB_STEP_CPU_SYSTEM_US, JOB_TOTAL_SYSTEM_US},
        {JOB_STEP_PEAK_CHARGED_BYTES, JOB_PEAK_CHARGED_BYTES},
        {JOB_STEP_READ_BYTES, JOB_TOTAL_READ_BYTES},
        {JOB_STEP_WRITE_BYTES, JOB_TOTAL_WRITE_BYTES},
    };
    const struct job *job = on_node->job;
    const bool is_launched = job->nodes > 1 && job->workload->flaw != FLAW_IDLE_NODES;
    const bool has_failed = strcmp(job->end_state, "COMPLETED") != 0;
    struct interval *interval = &node->interval;
    struct record step;

    cluster_begin_line(cluster, &node->sender, &step, &kind_step, job->ended, ABSENT);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        step.values[copied[i][0]] = last->values[copied[i][1]];
    record_set_text(&step, JOB_STEP_STEP,
                    is_launched         ? "0"
                    : on_node->rank > 0 ? "extern"
                                        : "batch");
    record_set(&step, JOB_STEP_TASKS, is_launched ? record_get(last, JOB_CPUS) : 1);
    record_set(&step, JOB_STEP_CPUS_PER_TASK, is_launched ? 1 : ABSENT);
    record_set(&step, JOB_STEP_NODES, is_launched ? job->nodes : 1);
    record_set(&step, JOB_STEP_EXACT, 1);
    record_set(&step, JOB_STEP_FAILED, has_failed);
    cluster_emit(cluster, &node->sender, &step);

    node->completed++;
    node->failed += has_failed;
    interval->tasks++;
    interval->task_ms += job->ended - job->started;
    interval->longest_ms = number_max(interval->longest_ms, job->ended - job->started);
    interval->task_read += (int64_t)on_node->total.read;
    interval->task_written += (int64_t)on_node->total.written;
    interval->oom_kills += record_get(last, JOB_OOM_KILLS);
    on_node->job = NULL;
}

static void set_identity(struct record *line, const struct node *node, const struct job *job)
{
    const bool ends = line->at == job->ended;
    const bool is_killed = ends && strcmp(job->end_state, "OUT_OF_MEMORY") == 0;

    record_set(line, JOB_JOB, job->id);
    record_set(line, JOB_INCARNATION, job->started);
    record_set(line, JOB_BEGAN, job->started);
    record_set(line, JOB_CLOSED, ends ? JOB_CLOSED_EXACT : JOB_GOES_ON);
    record_set(line, JOB_UID, job_uid(job));
    record_set_text(line, JOB_COMMAND, job->workload->command);
    record_set(line, JOB_NODE_JOBS, count_jobs(node));
    record_set(line, JOB_OOM_KILLS, is_killed);
    record_set(line, JOB_TOTAL_OOM_KILLS, is_killed);
}

static void set_sockets(struct record *line, const struct node *node, int first, int quarters)
{
    int64_t own = 0;
    int64_t others = 0;

    for (int i = 0; i < QUARTERS; i++) {
        const int64_t bit = job_socket_bit(i * SOCKETS / QUARTERS);

        if (i >= first && i < first + quarters)
            own |= bit;
        else if (count_jobs(node) > 1)
            others |= bit;
    }
    record_set(line, JOB_SOCKETS, own);
    record_set(line, JOB_SOCKETS_SHARED, own & others);
}

void job_on_node_sample(struct cluster *cluster, struct node *node, int quarter, int64_t at)
{
    struct job_on_node *on_node = &node->jobs[quarter];
    const struct job *job = on_node->job;
    const int64_t until = number_min(at, job->ended);
    const int quarters = job_quarters_per_node(job);
    const struct activity activity = find_activity(&cluster->prng, on_node, until);
    const struct work work = do_work(&cluster->prng, node, on_node, &activity, until);
    struct record line;

    work_add(&on_node->total, &work, 1);
    for (int i = quarter; i < quarter + quarters; i++)
        work_add(&node->interval.sockets[i * SOCKETS / QUARTERS], &work, 1.0 / quarters);
    on_node->used_bytes = number_floor((int64_t)(activity.memory * quarters * QUARTER_BYTES), 4096);
    on_node->peak_bytes = number_max(on_node->peak_bytes, on_node->used_bytes);

    cluster_begin_line(cluster, &node->sender, &line, &kind_job, until,
                       until - on_node->counted_until);
    set_identity(&line, node, job);
    set_cores(&line, job, &activity, &work);
    set_memory(&line, on_node, &work);
    set_counters(&line, &activity, &work);
    set_traffic(&line, &activity, &work, count_jobs(node) == 1);
    set_sockets(&line, node, quarter, quarters);
    set_totals(&line, &on_node->total);
    if (node->has_gpus)
        use_gpus(&line, &node->interval.gpus[quarter], job, &activity);
    cluster_emit(cluster, &node->sender, &line);
    on_node->counted_until = until;
    if (until == job->ended)
        leave(cluster, node, on_node, &line);
}
