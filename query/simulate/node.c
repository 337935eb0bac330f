/* The lines that gridlogd would write each epoch. */
#include <stdio.h>

#include "lib/record/kinds/filesystem.h"
#include "lib/record/kinds/gpu.h"
#include "lib/record/kinds/job.h"
#include "lib/record/kinds/node.h"
#include "lib/record/kinds/port.h"
#include "lib/record/kinds/socket.h"
#include "lib/record/kinds/tasks.h"
#include "query/simulate/cluster.h"

#define SYSTEM_BYTES (5 * GIB)
#define SOCKET_CORES_ALL (NODE_CORES_ALL / SOCKETS)
#define PACKET_BYTES 1400
#define DRAM_SHARE 0.15

struct sample {
    struct cluster *cluster;
    struct node *node;
    int64_t at, span;
    double seconds;
    struct work work; /* of both sockets */
    int64_t used_bytes[SOCKETS];
    int jobs;
};

/* The fields that a node and a socket have in common. */
struct processor_fields {
    int busy, user, system, irq, iowait, steal, gflops, vector, ipc, clock, bandwidth, counted;
};

static void begin(const struct sample *sample, struct record *line, const struct kind *kind)
{
    cluster_begin_line(sample->cluster, &sample->node->sender, line, kind, sample->at,
                       sample->span);
}

static void emit(const struct sample *sample, struct record *line)
{
    cluster_emit(sample->cluster, &sample->node->sender, line);
}

static double jitter(const struct sample *sample, double value, double share)
{
    return prng_jitter(&sample->cluster->prng, value, share);
}

static double busy_seconds(const struct work *work)
{
    return (work->user_us + work->system_us) / 1e6;
}

/* What the operating system does on a socket by itself. */
static void add_background(const struct sample *sample, struct work *work)
{
    const double busy = jitter(sample, 0.02 * sample->seconds, 0.6);

    work->system_us += busy * 1e6;
    work->gcycles += busy * 2;
    work->ginstr += busy * 1.5;
    work->mem_gb += jitter(sample, 0.04 * sample->seconds, 0.3);
    work->joules += CORE_IDLE_WATTS * NODE_CORES_ALL / SOCKETS * sample->seconds;
    work->ethernet += jitter(sample, 900 * sample->seconds, 0.5);
}

static void set_processor(struct record *line, const struct processor_fields *fields,
                          const struct work *work, double seconds, int cores)
{
    const double percent_per_us = 100 / (seconds * cores * 1e6);

    cluster_set(line, fields->busy, (work->user_us + work->system_us) * percent_per_us);
    cluster_set(line, fields->user, work->user_us * percent_per_us);
    cluster_set(line, fields->system, work->system_us * percent_per_us * 0.9);
    cluster_set(line, fields->irq, work->system_us * percent_per_us * 0.1);
    cluster_set(line, fields->iowait, work->iowait_us * percent_per_us);
    cluster_set(line, fields->steal, 0);
    cluster_set(line, fields->gflops, work->gflop / seconds);
    if (work->gflop > 0)
        cluster_set(line, fields->vector, 100 * work->vector_gflop / work->gflop);
    cluster_set(line, fields->ipc, work->ginstr / work->gcycles);
    cluster_set(line, fields->clock, work->gcycles / busy_seconds(work));
    cluster_set(line, fields->bandwidth, work->mem_gb / seconds);
    cluster_set(line, fields->counted, 100);
}

static void emit_socket(const struct sample *sample, int socket)
{
    static const struct processor_fields fields = {
        SOCKET_CPU_BUSY_PCT, SOCKET_CPU_USER_PCT,   SOCKET_CPU_SYSTEM_PCT,
        SOCKET_CPU_IRQ_PCT,  SOCKET_CPU_IOWAIT_PCT, SOCKET_CPU_STEAL_PCT,
        SOCKET_GFLOPS,       SOCKET_VECTOR_PCT,     SOCKET_IPC,
        SOCKET_CLOCK_GHZ,    SOCKET_MEM_GB_PER_S,   SOCKET_COUNTED_PCT};
    const struct work *work = &sample->node->interval.sockets[socket];
    struct record line;

    begin(sample, &line, &kind_socket);
    record_set(&line, SOCKET_SOCKET, socket);
    record_set(&line, SOCKET_CORES, SOCKET_CORES_ALL);
    record_set(&line, SOCKET_CPUS, SOCKET_CORES_ALL);
    set_processor(&line, &fields, work, sample->seconds, SOCKET_CORES_ALL);
    if (work->gflop > 0) {
        cluster_set(&line, SOCKET_DOUBLE_PCT, jitter(sample, 96, 0.02));
        cluster_set(&line, SOCKET_BITS256_PCT, 30 * work->vector_gflop / work->gflop);
        cluster_set(&line, SOCKET_BITS512_PCT, 65 * work->vector_gflop / work->gflop);
    }
    cluster_set(&line, SOCKET_GINSTR_PER_S, work->ginstr / sample->seconds);
    cluster_set(&line, SOCKET_CACHE_MPKI, 10 * work->mem_gb / work->ginstr);
    cluster_set(&line, SOCKET_BRANCH_MPKI, jitter(sample, 1.2, 0.3));
    cluster_set(&line, SOCKET_MEM_WRITE_PCT, jitter(sample, 31, 0.1));
    cluster_set(&line, SOCKET_FLOPS_PER_BYTE, work->gflop / work->mem_gb);
    cluster_set(&line, SOCKET_SWITCHES, work->system_us / 200);
    cluster_set(&line, SOCKET_MIGRATIONS, jitter(sample, work->system_us / 30000, 0.4));
    cluster_set(&line, SOCKET_PAGE_FAULTS, work->system_us / 90);
    cluster_set(&line, SOCKET_ENERGY_J, work->joules * (1 - DRAM_SHARE));
    cluster_set(&line, SOCKET_DRAM_ENERGY_J, work->joules * DRAM_SHARE);
    record_set(&line, SOCKET_MEM_TOTAL_BYTES, MEMORY_BYTES / SOCKETS);
    record_set(&line, SOCKET_MEM_USED_BYTES, sample->used_bytes[socket]);
    emit(sample, &line);
}

static void set_machine(const struct sample *sample, struct record *line)
{
    record_set_text(line, NODE_MACHINE, sample->node->sender.host);
    record_set(line, NODE_EPOCH, sample->cluster->plan.epoch);
    record_set_text(line, NODE_CPU_MODEL, "Simulated CPU");
    record_set(line, NODE_SOCKETS, SOCKETS);
    record_set(line, NODE_CORES, (int64_t)NODE_CORES_ALL);
    record_set(line, NODE_CPUS, (int64_t)NODE_CORES_ALL);
    record_set(line, NODE_NUMA_NODES, SOCKETS);
    cluster_set(line, NODE_PEAK_GFLOPS, CORE_PEAK_GFLOPS * NODE_CORES_ALL);
    cluster_set(line, NODE_PEAK_MEM_GB_PER_S, CORE_PEAK_GB_PER_S * NODE_CORES_ALL);
    cluster_set(line, NODE_POWER_W, sample->work.joules / sample->seconds);
    record_set(line, NODE_SUSPENDED_MS, 0);
    record_set(line, NODE_JOBS, sample->jobs);
    cluster_set(line, NODE_COLLECTOR_CPU_US, jitter(sample, 2500, 0.3));
    record_set(line, NODE_COLLECTOR_RSS_BYTES, 3 << 20);
    record_set(line, NODE_LINES_DROPPED, 0);
}

static void set_load(const struct sample *sample, struct record *line)
{
    static const double windows[] = {60, 300, 900};
    static const int fields[] = {NODE_LOAD1, NODE_LOAD5, NODE_LOAD15};
    const struct work *work = &sample->work;
    const double running = busy_seconds(work) / sample->seconds;
    const double waiting = work->iowait_us / 1e6 / sample->seconds;

    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        double *load = &sample->node->load[i];

        *load += (running + waiting - *load) * sample->seconds / (sample->seconds + windows[i] / 2);
        cluster_set(line, fields[i], *load);
    }
    cluster_set(line, NODE_THREADS_RUNNING, running);
    cluster_set(line, NODE_THREADS, jitter(sample, 820, 0.01) + running);
    cluster_set(line, NODE_SWITCHES_PER_S, work->system_us / 200 / sample->seconds);
    cluster_set(line, NODE_INTERRUPTS_PER_S, jitter(sample, 400 + 250 * running, 0.05));
    cluster_set(line, NODE_FORKS, jitter(sample, sample->seconds, 0.8));
    cluster_set(line, NODE_PSI_CPU_PCT, jitter(sample, running / 300, 0.5));
    cluster_set(line, NODE_PSI_MEM_PCT, work->swapped > 0 ? jitter(sample, 60, 0.1) : 0);
    cluster_set(line, NODE_PSI_MEM_FULL_PCT, work->swapped > 0 ? jitter(sample, 5, 0.3) : 0);
    cluster_set(line, NODE_PSI_IO_PCT, 100 * waiting / NODE_CORES_ALL);
    cluster_set(line, NODE_PSI_IO_FULL_PCT, 20 * waiting / NODE_CORES_ALL);
}

static void set_memory(const struct sample *sample, struct record *line)
{
    const int64_t *sides = sample->used_bytes;
    const int64_t used = sides[0] + sides[1];
    const double percent_per_byte = 100.0 / MEMORY_BYTES;
    const double swapped = sample->work.swapped;

    record_set(line, NODE_MEM_TOTAL_BYTES, MEMORY_BYTES);
    record_set(line, NODE_MEM_USED_BYTES, used);
    cluster_set(line, NODE_MEM_USED_PCT, (double)used * percent_per_byte);
    record_set(line, NODE_MEM_CACHE_BYTES, number_floor((MEMORY_BYTES - used) / 3, 4096));
    record_set(line, NODE_MEM_SHARED_BYTES, GIB / 8);
    record_set(line, NODE_SWAP_TOTAL_BYTES, 32 * GIB);
    record_set(line, NODE_SWAP_USED_BYTES, swapped > 0 ? 6 * GIB : 0);
    cluster_set(line, NODE_SWAP_IN_BYTES, swapped);
    cluster_set(line, NODE_SWAP_OUT_BYTES, swapped);
    cluster_set(line, NODE_PAGE_FAULTS, sample->work.system_us / 90);
    cluster_set(line, NODE_MAJOR_FAULTS, swapped / 32768);
    record_set(line, NODE_OOM_KILLS, sample->node->interval.oom_kills);
    cluster_set(line, NODE_NUMA_USED_MIN_PCT,
                (double)number_min(sides[0], sides[1]) * SOCKETS * percent_per_byte);
    cluster_set(line, NODE_NUMA_USED_MAX_PCT,
                (double)number_max(sides[0], sides[1]) * SOCKETS * percent_per_byte);
    cluster_set(line, NODE_NUMA_MISS_PCT, 0);
}

static void set_traffic(const struct sample *sample, struct record *line)
{
    const struct work *work = &sample->work;
    const double each_way = work->ethernet / 2;
    const double logged = jitter(sample, 9000 * sample->seconds, 0.7) + work->swapped;

    cluster_set(line, NODE_NET_RX_BYTES, each_way);
    cluster_set(line, NODE_NET_TX_BYTES, each_way);
    cluster_set(line, NODE_NET_RX_BYTES_PER_S, each_way / sample->seconds);
    cluster_set(line, NODE_NET_TX_BYTES_PER_S, each_way / sample->seconds);
    cluster_set(line, NODE_NET_RX_PACKETS, each_way / PACKET_BYTES);
    cluster_set(line, NODE_NET_TX_PACKETS, each_way / PACKET_BYTES);
    record_set(line, NODE_NET_ERRORS, 0);
    record_set(line, NODE_NET_DROPS, 0);
    record_set(line, NODE_ETH_BYTES, 2 * record_get(line, NODE_NET_RX_BYTES));
    cluster_set(line, NODE_FABRIC_RX_BYTES, work->fabric / 2);
    cluster_set(line, NODE_FABRIC_TX_BYTES, work->fabric / 2);
    cluster_set(line, NODE_FABRIC_ERRORS, work->fabric_errors);
    cluster_set(line, NODE_FS_READ_BYTES, work->read);
    cluster_set(line, NODE_FS_WRITE_BYTES, work->written);
    cluster_set(line, NODE_FS_OPS, work->fs_ops);
    cluster_set(line, NODE_DISK_READ_BYTES, work->swapped);
    cluster_set(line, NODE_DISK_WRITE_BYTES, logged);
    cluster_set(line, NODE_DISK_READ_BYTES_PER_S, work->swapped / sample->seconds);
    cluster_set(line, NODE_DISK_WRITE_BYTES_PER_S, logged / sample->seconds);
    cluster_set(line, NODE_DISK_READS, work->swapped / 32768);
    cluster_set(line, NODE_DISK_WRITES, logged / 32768);
    cluster_set(line, NODE_DISK_BUSY_PCT, logged / sample->seconds / 1e6);
}

static void emit_node(const struct sample *sample)
{
    static const struct processor_fields fields = {
        NODE_CPU_BUSY_PCT, NODE_CPU_USER_PCT,   NODE_CPU_SYSTEM_PCT,
        NODE_CPU_IRQ_PCT,  NODE_CPU_IOWAIT_PCT, NODE_CPU_STEAL_PCT,
        NODE_GFLOPS,       NODE_VECTOR_PCT,     NODE_IPC,
        NODE_CLOCK_GHZ,    NODE_MEM_GB_PER_S,   NODE_COUNTED_PCT};
    struct record line;
    double busy = 0;

    begin(sample, &line, &kind_node);
    set_machine(sample, &line);
    set_processor(&line, &fields, &sample->work, sample->seconds, NODE_CORES_ALL);
    set_load(sample, &line);
    set_memory(sample, &line);
    set_traffic(sample, &line);
    if (sample->node->has_gpus) {
        for (int i = 0; i < QUARTERS; i++)
            busy += sample->node->interval.gpus[i].busy_ms / (double)sample->span / QUARTERS;
        cluster_set(&line, NODE_GPU_BUSY_PCT, 100 * busy);
        cluster_set(&line, NODE_GPU_POWER_W, QUARTERS * gpu_watts(busy));
    }
    emit(sample, &line);
}

static void emit_port(const struct sample *sample)
{
    const double each_way = sample->work.fabric / 2;
    struct record line;

    begin(sample, &line, &kind_port);
    record_set_text(&line, PORT_PORT, "sim_0:1");
    record_set(&line, PORT_ACTIVE, 1);
    cluster_set(&line, PORT_LINK_BYTES_PER_S, 25e9);
    cluster_set(&line, PORT_RX_BYTES, each_way);
    cluster_set(&line, PORT_TX_BYTES, each_way);
    cluster_set(&line, PORT_RX_PACKETS, each_way / PACKET_BYTES);
    cluster_set(&line, PORT_TX_PACKETS, each_way / PACKET_BYTES);
    cluster_set(&line, PORT_ERRORS, sample->work.fabric_errors);
    record_set(&line, PORT_DISCARDS, 0);
    emit(sample, &line);
}

static void emit_filesystem(const struct sample *sample)
{
    const struct work *work = &sample->work;
    const int64_t ops = (int64_t)(work->fs_ops + 0.5);
    const int64_t calls = ops - ops / 10;
    const int64_t reads = (int64_t)((double)calls * work->read / (work->read + work->written + 1));
    struct record line;

    begin(sample, &line, &kind_filesystem);
    record_set_text(&line, FILESYSTEM_TYPE, "lustre");
    record_set_text(&line, FILESYSTEM_NAME, "scratch");
    cluster_set(&line, FILESYSTEM_READ_BYTES, work->read);
    cluster_set(&line, FILESYSTEM_WRITE_BYTES, work->written);
    record_set(&line, FILESYSTEM_READS, reads);
    record_set(&line, FILESYSTEM_WRITES, calls - reads);
    record_set(&line, FILESYSTEM_OPENS, ops / 30);
    record_set(&line, FILESYSTEM_META_OPS, ops - calls);
    emit(sample, &line);
}

static void emit_gpu(const struct sample *sample, int index)
{
    const struct node *node = sample->node;
    const struct gpu_use *gpu_use = &node->interval.gpus[index];
    const struct job *first = node->jobs[0].job;
    const struct job *job =
        first != NULL && first->workload->nodes > 0 ? first : node->jobs[index].job;
    const double busy = gpu_use->busy_ms / (double)sample->span;
    char uuid[64];
    struct record line;

    snprintf(uuid, sizeof uuid, "GPU-%s-%d", node->sender.host, index);
    begin(sample, &line, &kind_gpu);
    record_set_text(&line, GPU_UUID, uuid);
    record_set(&line, GPU_MINOR, index);
    record_set_text(&line, GPU_MODEL, "Simulated GPU");
    record_set(&line, GPU_MIG, 0);
    record_set(&line, GPU_JOBS, job != NULL);
    record_set(&line, GPU_JOB, job != NULL ? job->id : ABSENT);
    record_set(&line, GPU_JOB_HOW, job != NULL ? JOB_MEASURED : ABSENT);
    cluster_set(&line, GPU_BUSY_PCT, 100 * busy);
    record_set(&line, GPU_MEM_USED_BYTES, job != NULL ? gpu_use->used_bytes : 0);
    record_set(&line, GPU_MEM_TOTAL_BYTES, GPU_BYTES);
    cluster_set(&line, GPU_POWER_W, gpu_watts(busy));
    cluster_set(&line, GPU_ENERGY_J, gpu_watts(busy) * sample->seconds);
    cluster_set(&line, GPU_TEMPERATURE_C, jitter(sample, 32 + 40 * busy, 0.04));
    cluster_set(&line, GPU_SM_PCT, 85 * busy);
    cluster_set(&line, GPU_OCCUPANCY_PCT, jitter(sample, 45 * busy, 0.1));
    cluster_set(&line, GPU_TENSOR_PCT, jitter(sample, 40 * busy, 0.1));
    cluster_set(&line, GPU_FP64_PCT, jitter(sample, 2 * busy, 0.1));
    cluster_set(&line, GPU_DRAM_PCT, jitter(sample, 50 * busy, 0.1));
    emit(sample, &line);
}

static void emit_tasks(const struct sample *sample)
{
    const struct node *node = sample->node;
    const struct interval *interval = &node->interval;
    struct record line;

    begin(sample, &line, &kind_tasks);
    record_set(&line, TASKS_PUBLISHED, 0);
    record_set_text(&line, TASKS_MACHINE, node->sender.host);
    record_set(&line, TASKS_EPOCH, sample->cluster->plan.epoch);
    record_set(&line, TASKS_COMPLETED, node->completed);
    record_set(&line, TASKS_FAILED, node->failed);
    record_set(&line, TASKS_SINCE_LAST, interval->tasks);
    record_set(&line, TASKS_AVG_TASK_DURATION_MS,
               interval->tasks > 0 ? number_divide(interval->task_ms, interval->tasks) : 0);
    record_set(&line, TASKS_MAX_TASK_DURATION_MS, interval->longest_ms);
    record_set(&line, TASKS_INPUT_BYTES_FETCHED, interval->task_read);
    record_set(&line, TASKS_OUTPUT_BYTES_UPLOADED, interval->task_written);
    record_set(&line, TASKS_SECONDS_SINCE_HB, 0);
    emit(sample, &line);
}

static void sample_jobs(struct sample *sample)
{
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
        const struct job_on_node *on_node = &sample->node->jobs[quarter];

        if (on_node->job != NULL)
            job_on_node_sample(sample->cluster, sample->node, quarter, sample->at);
        if (on_node->job == NULL)
            continue;

        const int quarters = job_quarters_per_node(on_node->job);
        for (int i = quarter; i < quarter + quarters; i++)
            sample->used_bytes[i * SOCKETS / QUARTERS] += on_node->used_bytes / quarters;
        sample->jobs++;
    }
}

void node_sample(struct cluster *cluster, struct node *node, int64_t at)
{
    const int64_t span = number_min(cluster->plan.epoch, at - node->booted);
    struct sample sample = {
        .cluster = cluster,
        .node = node,
        .at = at,
        .span = span,
        .seconds = (double)span / SECOND_MS,
        .used_bytes = {SYSTEM_BYTES / SOCKETS, SYSTEM_BYTES / SOCKETS},
    };

    if (node->health == NODE_DOWN)
        return;
    sample_jobs(&sample);
    for (int socket = 0; socket < SOCKETS; socket++) {
        add_background(&sample, &node->interval.sockets[socket]);
        work_add(&sample.work, &node->interval.sockets[socket], 1);
        emit_socket(&sample, socket);
    }
    emit_port(&sample);
    emit_filesystem(&sample);
    for (int gpu_use = 0; node->has_gpus && gpu_use < QUARTERS; gpu_use++)
        emit_gpu(&sample, gpu_use);
    emit_node(&sample);
    emit_tasks(&sample);
    node->interval = (struct interval){0};
}
