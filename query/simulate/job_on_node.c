/* What a job does on a node, and its lines. The node's lines are sums of the same amounts. */
#include <string.h>

#include "lib/record/kinds/job.h"
#include "lib/record/kinds/step.h"
#include "query/simulate/cluster.h"

#define CLOCK_GHZ 2.5
#define GPU_BUSY_WATTS 560.0
#define MB 1e6

/* A job's manner in one interval. */
struct manner {
    double seconds, cores, working; /* the cores that it holds, and those that it uses */
    double duty;                    /* how busy each of the latter is */
    double useful;                  /* its output, against its habit's */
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

static void apply_flaw(struct manner *manner, const struct stay *stay, int64_t at)
{
    const struct job *job = stay->job;
    const double progress = (double)(at - job->started) / (double)(job->ended - job->started);
    const enum flaw flaw = job->habit->flaw;

    if (flaw == FLAW_IDLE_NODES && stay->rank > 0)
        manner->working = manner->memory = 0;
    else if (flaw == FLAW_STALL && progress > 0.4)
        manner->working = 0;
    else if (flaw == FLAW_STRAGGLER && stay->rank < job->nodes - 1)
        manner->useful *= 0.3;
    else if (flaw == FLAW_SWAPPING || flaw == FLAW_IO_BOUND)
        manner->duty *= 0.3;
    else if (flaw == FLAW_LEAK)
        manner->memory = 0.1 + progress * (strcmp(job->fate, "OUT_OF_MEMORY") == 0 ? 0.9 : 0.75);
}

static struct manner find_manner(struct prng *chance, const struct stay *stay, int64_t at)
{
    const struct job *job = stay->job;
    const double cores = QUARTER_CORES * job_quarters_per_node(job);
    const double settled = at_most(1, 0.4 + (double)(at - job->started) / (3.0 * MINUTE_MS));
    const double pause = is_checkpointing(job, at) ? 0.55 : 1;
    struct manner manner = {
        .seconds = (double)(at - stay->counted_until) / SECOND_MS,
        .cores = cores,
        .working = cores * job->habit->cores,
        .duty = prng_between(chance, 0.965, 0.995),
        .useful = prng_blur(chance, pause, 0.06),
        .memory = prng_blur(chance, job->habit->memory * settled, 0.004),
        .gpu = at_most(1, prng_blur(chance, job->habit->gpu * pause, 0.06)),
    };

    apply_flaw(&manner, stay, at);
    return manner;
}

static void add_traffic(struct prng *chance, struct work *work, const struct stay *stay,
                        const struct manner *manner, int64_t at)
{
    const struct job *job = stay->job;
    const enum flaw flaw = job->habit->flaw;
    const double core_seconds = manner->working * manner->seconds;
    const double reading = flaw == FLAW_IO_BOUND ? 6 : at - job->started <= MINUTE_MS ? 2 : 0.01;
    const bool talks = job->nodes > 1 && flaw != FLAW_IDLE_NODES;
    const double messages = talks ? prng_blur(chance, 18 * MB * core_seconds * job->pace, 0.2) : 0;

    work->read = whole(prng_blur(chance, reading * MB * core_seconds, 0.4));
    work->written =
        whole(prng_blur(chance, (is_checkpointing(job, at) ? 3 : 0.004) * MB * core_seconds, 0.4));
    work->fs_ops = whole((work->read + work->written) / (flaw == FLAW_IO_BOUND ? 16384 : MB));
    work->fabric = flaw == FLAW_ETHERNET ? 0 : whole(messages);
    work->ethernet = whole(flaw == FLAW_ETHERNET ? messages / 6 : 40 * core_seconds);
    if (flaw == FLAW_FABRIC_ERRORS && stay->rank == 0)
        work->fabric_errors = whole(prng_blur(chance, 3 * manner->seconds, 0.9));
    if (flaw == FLAW_SWAPPING)
        work->swapped = whole(prng_blur(chance, 30 * MB * manner->seconds, 0.5));
}

static struct work do_work(struct prng *chance, const struct stay *stay,
                           const struct manner *manner, int64_t at)
{
    const struct job *job = stay->job;
    const struct habit *habit = job->habit;
    const double busy = manner->working * manner->duty * manner->seconds;
    const double useful = busy * manner->useful;
    const double in_kernel = prng_blur(chance, habit->flaw == FLAW_CROWDED ? 0.12 : 0.015, 0.3);
    const double clock = habit->flaw == FLAW_SLOW_CLOCK ? 1.2 : CLOCK_GHZ;
    const double appetite = habit->bandwidth > 0.5 ? 1 : 2 - job->pace;
    struct work work = {
        .user_us = whole(busy * 1e6 * (1 - in_kernel)),
        .system_us = whole(busy * 1e6 * in_kernel),
        .iowait_us = habit->flaw == FLAW_IO_BOUND ? busy * 2e6 : 0,
        .gflop = useful * habit->flops * job->pace * CORE_PEAK_GFLOPS,
        .gcycles = prng_blur(chance, busy * clock, 0.01),
        .mem_gb = useful * habit->bandwidth * appetite * CORE_PEAK_GB_PER_S,
        .joules = busy * clock * (1.5 + habit->flops),
    };

    work.vector_gflop = work.gflop * prng_blur(chance, habit->vector, 0.01);
    work.ginstr = work.gcycles * prng_blur(chance, 2.2 - 1.6 * habit->bandwidth, 0.04);
    add_traffic(chance, &work, stay, manner, at);
    return work;
}

static int count_jobs(const struct node *node)
{
    int count = 0;

    for (int i = 0; i < QUARTERS; i++)
        count += node->stays[i].job != NULL;
    return count;
}

static void set_cores(struct record *line, const struct job *job, const struct manner *manner,
                      const struct work *work)
{
    const double used = manner->working > 0 ? 100 * manner->duty : 0;
    const double mean = used * manner->working / manner->cores;
    const bool is_crowded = job->habit->flaw == FLAW_CROWDED;
    const double threads = manner->working * (is_crowded ? 4 : 1);

    cluster_set(line, JOB_CPUS, manner->cores);
    cluster_set(line, JOB_CORES, manner->cores);
    cluster_set(line, JOB_NODE_CORES, NODE_CORES_ALL);
    cluster_set(line, JOB_PEAK_GFLOPS, CORE_PEAK_GFLOPS * manner->cores);
    cluster_set(line, JOB_PEAK_GB_PER_S, CORE_PEAK_GB_PER_S * NODE_CORES_ALL);
    cluster_set(line, JOB_CPU_USER_US, work->user_us);
    cluster_set(line, JOB_CPU_SYSTEM_US, work->system_us);
    cluster_set(line, JOB_CPU_BUSY_PCT, mean);
    cluster_set(line, JOB_CORE_MIN_PCT, manner->working < manner->cores ? 0 : used * 0.995);
    cluster_set(line, JOB_CORE_MEAN_PCT, mean);
    cluster_set(line, JOB_CORE_MAX_PCT, used * 1.005);
    cluster_set(line, JOB_CORES_IDLE, manner->cores - manner->working);
    cluster_set(line, JOB_PROCESSES, job->nodes > 1 ? manner->working + 1 : 2);
    cluster_set(line, JOB_THREADS, threads + 1);
    cluster_set(line, JOB_THREADS_RUNNING, threads * (manner->duty > 0.9 ? 1 : manner->duty));
    cluster_set(line, JOB_CORES_RUNNING, manner->working * (manner->duty > 0.9 ? 1 : manner->duty));
    cluster_set(line, JOB_PSI_CPU_PCT, used * (is_crowded ? 0.95 : 0.002));
    cluster_set(line, JOB_PSI_MEM_PCT, work->swapped > 0 ? 90 - used : 0);
    cluster_set(line, JOB_PSI_IO_PCT, work->iowait_us > 0 ? 95 - used : 0);
}

static void set_memory(struct record *line, const struct stay *stay, const struct work *work)
{
    const int64_t limit = job_quarters_per_node(stay->job) * QUARTER_BYTES;
    const int64_t cache = number_min((int64_t)stay->total.read, (limit - stay->peak_bytes) / 2);

    record_set(line, JOB_MEM_USED_BYTES, stay->used_bytes);
    cluster_set(line, JOB_MEM_USED_PCT, 100.0 * (double)stay->used_bytes / (double)limit);
    record_set(line, JOB_MEM_ANON_BYTES, stay->used_bytes);
    record_set(line, JOB_MEM_SHARED_BYTES, 0);
    record_set(line, JOB_MEM_CACHE_BYTES, cache);
    record_set(line, JOB_MEM_LIMIT_BYTES, limit);
    record_set(line, JOB_SWAP_BYTES, work->swapped > 0 ? 6 * GIB : 0);
    record_set(line, JOB_PEAK_USED_BYTES, stay->peak_bytes);
    record_set(line, JOB_PEAK_CHARGED_BYTES, stay->peak_bytes + cache);
}

static void set_counters(struct record *line, const struct manner *manner, const struct work *work)
{
    cluster_set(line, JOB_GFLOPS, work->gflop / manner->seconds);
    cluster_set(line, JOB_MEM_GB_PER_S, work->mem_gb / manner->seconds);
    cluster_set(line, JOB_COUNTED_PCT, 100);
    record_set(line, JOB_COUNTERS_HOW, JOB_MEASURED);
    record_set(line, JOB_SUSPENDED_MS, 0);
    if (manner->working == 0)
        return;
    cluster_set(line, JOB_VECTOR_PCT, 100 * work->vector_gflop / work->gflop);
    cluster_set(line, JOB_IPC, work->ginstr / work->gcycles);
    cluster_set(line, JOB_CLOCK_GHZ, work->gcycles * 1e6 / (work->user_us + work->system_us));
    if (manner->cores == NODE_CORES_ALL)
        cluster_set(line, JOB_SOCKET_BALANCE_PCT, 100);
}

static void set_traffic(struct record *line, const struct manner *manner, const struct work *work,
                        bool is_alone)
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
                work->joules + CORE_IDLE_WATTS * manner->seconds *
                                   (is_alone ? NODE_CORES_ALL : manner->cores));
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

double stay_gpu_watts(double busy)
{
    return GPU_IDLE_WATTS + busy * (GPU_BUSY_WATTS - GPU_IDLE_WATTS);
}

static void use_cards(struct record *line, struct card *cards, const struct job *job,
                      const struct manner *manner)
{
    const int count = job_quarters_per_node(job);
    const int64_t bytes = (int64_t)(job->habit->gpu * job->pace * 60 * GIB);

    for (int i = 0; i < count; i++) {
        cards[i].busy_ms += manner->gpu * manner->seconds * SECOND_MS;
        cards[i].used_bytes = bytes;
    }
    record_set(line, JOB_GPUS, count);
    record_set(line, JOB_GPUS_HOW, JOB_MEASURED);
    cluster_set(line, JOB_GPU_BUSY_PCT, 100 * manner->gpu);
    cluster_set(line, JOB_GPU_MIN_PCT, 100 * manner->gpu);
    cluster_set(line, JOB_GPU_SM_PCT, 85 * manner->gpu);
    record_set(line, JOB_GPU_MEM_BYTES, count * bytes);
    cluster_set(line, JOB_GPU_ENERGY_J, count * stay_gpu_watts(manner->gpu) * manner->seconds);
}

static void leave(struct cluster *cluster, struct node *node, struct stay *stay,
                  const struct record *last)
{
    static const int copied[][2] = {
        {JOB_STEP_JOB, JOB_JOB},
        {JOB_STEP_INCARNATION, JOB_INCARNATION},
        {JOB_STEP_BEGAN, JOB_BEGAN},
        {JOB_STEP_COMMAND, JOB_COMMAND},
        {JOB_STEP_CPU_USER_US, JOB_TOTAL_USER_US},
        {JOB_STEP_CPU_SYSTEM_US, JOB_TOTAL_SYSTEM_US},
        {JOB_STEP_PEAK_CHARGED_BYTES, JOB_PEAK_CHARGED_BYTES},
        {JOB_STEP_READ_BYTES, JOB_TOTAL_READ_BYTES},
        {JOB_STEP_WRITE_BYTES, JOB_TOTAL_WRITE_BYTES},
    };
    const struct job *job = stay->job;
    const bool has_failed = strcmp(job->fate, "COMPLETED") != 0;
    struct interval *interval = &node->interval;
    struct record step;

    cluster_begin_line(cluster, &node->voice, &step, &kind_step, job->ended, ABSENT);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        step.values[copied[i][0]] = last->values[copied[i][1]];
    record_set_text(&step, JOB_STEP_STEP, job->nodes > 1 ? "0" : "batch");
    record_set(&step, JOB_STEP_EXACT, 1);
    record_set(&step, JOB_STEP_FAILED, has_failed);
    cluster_say(cluster, &node->voice, &step);

    node->completed++;
    node->failed += has_failed;
    interval->tasks++;
    interval->task_ms += job->ended - job->started;
    interval->longest_ms = number_max(interval->longest_ms, job->ended - job->started);
    interval->task_read += (int64_t)stay->total.read;
    interval->task_written += (int64_t)stay->total.written;
    interval->oom_kills += record_get(last, JOB_OOM_KILLS);
    stay->job = NULL;
}

static void set_identity(struct record *line, const struct node *node, const struct job *job)
{
    const bool ends = line->at == job->ended;
    const bool is_killed = ends && strcmp(job->fate, "OUT_OF_MEMORY") == 0;

    record_set(line, JOB_JOB, job->id);
    record_set(line, JOB_INCARNATION, job->started);
    record_set(line, JOB_BEGAN, job->started);
    record_set(line, JOB_CLOSED, ends ? JOB_CLOSED_EXACT : JOB_GOES_ON);
    record_set(line, JOB_UID, job_uid(job));
    record_set_text(line, JOB_COMMAND, job->habit->name);
    record_set(line, JOB_NODE_JOBS, count_jobs(node));
    record_set(line, JOB_OOM_KILLS, is_killed);
    record_set(line, JOB_TOTAL_OOM_KILLS, is_killed);
}

void stay_count(struct cluster *cluster, struct node *node, int quarter, int64_t at)
{
    struct stay *stay = &node->stays[quarter];
    const struct job *job = stay->job;
    const int64_t until = number_min(at, job->ended);
    const int quarters = job_quarters_per_node(job);
    const struct manner manner = find_manner(&cluster->chance, stay, until);
    const struct work work = do_work(&cluster->chance, stay, &manner, until);
    struct record line;

    work_add(&stay->total, &work, 1);
    for (int i = quarter; i < quarter + quarters; i++)
        work_add(&node->interval.sockets[i * SOCKETS / QUARTERS], &work, 1.0 / quarters);
    stay->used_bytes = number_floor((int64_t)(manner.memory * quarters * QUARTER_BYTES), 4096);
    stay->peak_bytes = number_max(stay->peak_bytes, stay->used_bytes);

    cluster_begin_line(cluster, &node->voice, &line, &kind_job, until, until - stay->counted_until);
    set_identity(&line, node, job);
    set_cores(&line, job, &manner, &work);
    set_memory(&line, stay, &work);
    set_counters(&line, &manner, &work);
    set_traffic(&line, &manner, &work, count_jobs(node) == 1);
    set_totals(&line, &stay->total);
    if (node->has_gpus)
        use_cards(&line, &node->interval.cards[quarter], job, &manner);
    cluster_say(cluster, &node->voice, &line);
    stay->counted_until = until;
    if (until == job->ended)
        leave(cluster, node, stay, &line);
}
