/* One Slurm job on one node: once per epoch, and when its cgroup ends. */
#ifndef GRIDLOG_RECORD_KINDS_JOB_H
#define GRIDLOG_RECORD_KINDS_JOB_H

#include "lib/record/record.h"

#define JOB_COMMAND_MAX 16

/* The values of JOB_CLOSED. */
enum { JOB_GOES_ON, JOB_CLOSED_EXACT, JOB_CLOSED_TAIL_MISSING };

/* The values of a field that says how a figure was obtained. The greatest is the weakest. */
enum { JOB_MEASURED, JOB_ESTIMATED, JOB_SHARED };

/* The values of JOB_GPU_PART. */
enum { JOB_GPU_WHOLE, JOB_GPU_INSTANCE, JOB_GPU_PROCESSES };

/* How much of a node's interval may lie outside a job that gets all its figures. */
#define JOB_EDGE_MS 500

/* A socket's bit in JOB_SOCKETS. */
static inline int64_t job_socket_bit(int64_t package_id)
{
    return INT64_C(1) << package_id % 61;
}

/*
 * In the place of OPTIONAL, METRIC("Title", SUM or MEAN over its nodes) makes a field a job metric,
 * which is stored in the profile and shown everywhere. Its rollup is SUM, MEAN or GREATEST.
 */
#define FIELD_METRIC(title, across_nodes) FIELD_OPTIONAL

/* clang-format off */
#define JOB_FIELDS(X) \
    X(JOB_JOB, job, UP_TO(UINT32_MAX), NONE, KEY, \
      "The raw job id; an array task or a component has its own.") \
    X(JOB_INCARNATION, incarnation, UP_TO(INT64_MAX), NONE, KEY, \
      "Names one life of the job's cgroup on this node, also across a restart of the collector.") \
    X(JOB_BEGAN, began, TIME, LEAST, REQUIRED, \
      "When the incarnation began, as closely as the node can tell.") \
    X(JOB_CLOSED, closed, UP_TO(2), NEWEST, REQUIRED, \
      "0 while the incarnation goes on; 1 if it ends here with exact totals; 2 if it has vanished, " \
      "and what it used after the last reading is missing.") \
    X(JOB_UID, uid, UP_TO(UINT32_MAX), NONE, OPTIONAL, \
      "The job's user.") \
    X(JOB_COMMAND, command, TEXT(JOB_COMMAND_MAX), NONE, OPTIONAL, \
      "The name of its process that has used the most CPU time; a launcher only if none else ran.") \
    X(JOB_NODE_JOBS, node_jobs, COUNT, GREATEST, OPTIONAL, \
      "Jobs that were on the node at any time in the interval, this one included.") \
    X(JOB_NODE_CORES, node_cores, UP_TO(4096), GREATEST, OPTIONAL, \
      "The node's physical cores.") \
    X(JOB_CPUS, cpus, UP_TO(4096), GREATEST, OPTIONAL, \
      "Logical CPUs that its cgroup confines it to; absent if Slurm does not confine it.") \
    X(JOB_CORES, cores, UP_TO(4096), GREATEST, OPTIONAL, \
      "Physical cores that those CPUs belong to.") \
    X(JOB_CPU_USER_US, cpu_user_us, US, SUM, OPTIONAL, \
      "CPU time in user mode.") \
    X(JOB_CPU_SYSTEM_US, cpu_system_us, US, SUM, OPTIONAL, \
      "CPU time in the kernel.") \
    X(JOB_CPU_BUSY_PCT, cpu_busy_pct, PERCENT, MEAN, OPTIONAL, \
      "Its CPU time as a share of the time of its logical CPUs.") \
    X(JOB_CORE_MIN_PCT, core_min_pct, PERCENT, MEAN, OPTIONAL, \
      "Use of its least used core. A core's use is the sum over its CPUs, up to 100.") \
    X(JOB_CORE_MEAN_PCT, core_mean_pct, PERCENT, MEAN, OPTIONAL, \
      "Mean use of its cores.") \
    X(JOB_CORE_MAX_PCT, core_max_pct, PERCENT, MEAN, OPTIONAL, \
      "Use of its most used core.") \
    X(JOB_CORES_IDLE, cores_idle, UP_TO(4096), MEAN, OPTIONAL, \
      "Its cores that were used less than 5 percent.") \
    X(JOB_PROCESSES, processes, COUNT, GREATEST, OPTIONAL, \
      "Its processes, apart from Slurm's step daemons.") \
    X(JOB_THREADS, threads, COUNT, GREATEST, OPTIONAL, \
      "Their threads.") \
    X(JOB_THREADS_RUNNING, threads_running, COUNT, MEAN, OPTIONAL, \
      "Those that were running or waiting for a CPU; scaled from a part of them in a large job.") \
    X(JOB_CORES_RUNNING, cores_running, UP_TO(4096), MEAN, OPTIONAL, \
      "Cores that the running threads were on.") \
    X(JOB_MEM_USED_BYTES, mem_used_bytes, BYTES, MEAN, OPTIONAL, \
      "The memory that it holds: anonymous, shared, and huge pages that count against its limit.") \
    X(JOB_MEM_USED_PCT, mem_used_pct, PERCENT, MEAN, OPTIONAL, \
      "That as a share of its limit.") \
    X(JOB_MEM_ANON_BYTES, mem_anon_bytes, BYTES, MEAN, OPTIONAL, \
      "Anonymous memory.") \
    X(JOB_MEM_SHARED_BYTES, mem_shared_bytes, BYTES, MEAN, OPTIONAL, \
      "Shared memory and tmpfs.") \
    X(JOB_MEM_CACHE_BYTES, mem_cache_bytes, BYTES, MEAN, OPTIONAL, \
      "Page cache, apart from shared memory.") \
    X(JOB_MEM_LIMIT_BYTES, mem_limit_bytes, BYTES, GREATEST, OPTIONAL, \
      "Its memory limit; absent if it has none.") \
    X(JOB_SWAP_BYTES, swap_bytes, BYTES, GREATEST, OPTIONAL, \
      "Its memory that is in swap.") \
    X(JOB_OOM_KILLS, oom_kills, COUNT, SUM, OPTIONAL, \
      "Its processes that were killed for lack of memory.") \
    X(JOB_PSI_CPU_PCT, psi_cpu_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which one of its threads waited for a CPU. Pressure needs cgroup v2.") \
    X(JOB_PSI_MEM_PCT, psi_mem_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which one was stalled on memory.") \
    X(JOB_PSI_IO_PCT, psi_io_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which one was stalled on I/O.") \
    X(JOB_READ_BYTES, read_bytes, BYTES, SUM, OPTIONAL, \
      "Bytes that its processes read, from any kind of file.") \
    X(JOB_WRITE_BYTES, write_bytes, BYTES, SUM, OPTIONAL, \
      "Bytes that they wrote.") \
    X(JOB_GFLOPS, gflops, DECIMAL(3, "GFLOP/s"), MEAN, OPTIONAL, \
      "Floating-point operations of any width and precision.") \
    X(JOB_VECTOR_PCT, vector_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of those operations that vector instructions did.") \
    X(JOB_IPC, ipc, DECIMAL(2, "1/cycle"), MEAN, OPTIONAL, \
      "Instructions per cycle of a logical CPU.") \
    X(JOB_CLOCK_GHZ, clock_ghz, DECIMAL(2, "GHz"), MEAN, OPTIONAL, \
      "Cycles per second of busy CPU time.") \
    X(JOB_SOCKET_BALANCE_PCT, socket_balance_pct, PERCENT, MEAN, OPTIONAL, \
      "Work per core on its least productive socket, as a share of that on its most productive: " \
      "in floating-point operations, else in instructions. Absent on one socket.") \
    X(JOB_COUNTED_PCT, counted_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which the least counted hardware event had a counter.") \
    X(JOB_COUNTERS_HOW, counters_how, UP_TO(2), GREATEST, OPTIONAL, \
      "How the figures from gflops to here, and their totals, were obtained: 0 measured for this " \
      "job; 1 estimated from a part of the interval; 2 shared with other work on its CPUs.") \
    X(JOB_MEM_GB_PER_S, mem_gb_per_s, DECIMAL(3, "GB/s"), MEAN, OPTIONAL, \
      "Memory traffic of its sockets; of all sockets while it has the node alone.") \
    X(JOB_MEM_GB_HOW, mem_gb_how, UP_TO(2), GREATEST, OPTIONAL, \
      "As counters_how, for that traffic and its total: 2 if another job was on those sockets.") \
    X(JOB_PEAK_GFLOPS, peak_gflops, DECIMAL(1, "GFLOP/s"), MEAN, OPTIONAL, \
      "Its cores' share of the node's peak.") \
    X(JOB_PEAK_GB_PER_S, peak_gb_per_s, DECIMAL(1, "GB/s"), MEAN, OPTIONAL, \
      "The peak memory bandwidth of the sockets that mem_gb_per_s counts.") \
    X(JOB_SUSPENDED_MS, suspended_ms, MS, SUM, OPTIONAL, \
      "Time in which the counters were released for a user's own tool.") \
    X(JOB_TOTAL_GFLOP, total_gflop, DECIMAL(3, "GFLOP"), TOTAL, OPTIONAL, \
      "Floating-point operations since the incarnation began, apart from gaps in the counting.") \
    X(JOB_TOTAL_GINSTR, total_ginstr, DECIMAL(3, "10^9"), TOTAL, OPTIONAL, \
      "Instructions, likewise.") \
    X(JOB_TOTAL_GCYCLES, total_gcycles, DECIMAL(3, "10^9"), TOTAL, OPTIONAL, \
      "Cycles, likewise.") \
    X(JOB_TOTAL_MEM_GB, total_mem_gb, DECIMAL(3, "GB"), TOTAL, OPTIONAL, \
      "Memory traffic, likewise.") \
    X(JOB_TRAFFIC_HOW, traffic_how, UP_TO(2), GREATEST, OPTIONAL, \
      "0 if it had the node alone, so that the next six figures are its own; 2 if they are those " \
      "of all jobs on the node.") \
    X(JOB_FABRIC_BYTES, fabric_bytes, BYTES, SUM, OPTIONAL, \
      "Received and sent on the node's fabric ports.") \
    X(JOB_FABRIC_ERRORS, fabric_errors, COUNT, SUM, OPTIONAL, \
      "Errors on them.") \
    X(JOB_ETH_BYTES, eth_bytes, BYTES, SUM, OPTIONAL, \
      "Received and sent over Ethernet.") \
    X(JOB_FS_READ_BYTES, fs_read_bytes, BYTES, SUM, OPTIONAL, \
      "Read from Lustre, GPFS and NFS.") \
    X(JOB_FS_WRITE_BYTES, fs_write_bytes, BYTES, SUM, OPTIONAL, \
      "Written to those file systems.") \
    X(JOB_FS_OPS, fs_ops, COUNT, SUM, OPTIONAL, \
      "Reads, writes and other operations on them.") \
    X(JOB_ENERGY_J, energy_j, DECIMAL(1, "J"), SUM, OPTIONAL, \
      "Energy, by the node's meter if it has one, else by RAPL; see energy_scope.") \
    X(JOB_ENERGY_HOW, energy_how, UP_TO(2), GREATEST, OPTIONAL, \
      "0 if it had the node alone, and that is the node's energy; 1 if it is an estimated part.") \
    X(JOB_GPUS, gpus, UP_TO(64), GREATEST, OPTIONAL, \
      "Whole GPUs or MIG instances that it holds, in use or not. Their figures are its own.") \
    X(JOB_GPUS_HOW, gpus_how, UP_TO(2), GREATEST, OPTIONAL, \
      "0 if Slurm confines it to those cards. 1 if it was only seen to run on them, so that it " \
      "may hold idle ones too. 2 if it shares a card with other jobs; see gpu_part.") \
    X(JOB_GPU_BUSY_PCT, gpu_busy_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which a kernel ran, as a mean over its cards.") \
    X(JOB_GPU_MIN_PCT, gpu_min_pct, PERCENT, MEAN, OPTIONAL, \
      "The same for its least used card.") \
    X(JOB_GPU_SM_PCT, gpu_sm_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of their multiprocessors that were busy, on cards with GPM.") \
    X(JOB_GPU_MEM_BYTES, gpu_mem_bytes, BYTES, GREATEST, OPTIONAL, \
      "Allocated memory of all its cards.") \
    X(JOB_GPU_ENERGY_J, gpu_energy_j, DECIMAL(1, "J"), SUM, OPTIONAL, \
      "Energy of its cards.") \
    X(JOB_TOTAL_USER_US, total_user_us, US, TOTAL, OPTIONAL, \
      "CPU time in user mode since the incarnation began.") \
    X(JOB_TOTAL_SYSTEM_US, total_system_us, US, TOTAL, OPTIONAL, \
      "CPU time in the kernel since then.") \
    X(JOB_TOTAL_READ_BYTES, total_read_bytes, BYTES, TOTAL, OPTIONAL, \
      "Bytes read since then.") \
    X(JOB_TOTAL_WRITE_BYTES, total_write_bytes, BYTES, TOTAL, OPTIONAL, \
      "Bytes written since then.") \
    X(JOB_TOTAL_OOM_KILLS, total_oom_kills, COUNT, TOTAL, OPTIONAL, \
      "Processes killed for lack of memory since then.") \
    X(JOB_PEAK_USED_BYTES, peak_used_bytes, BYTES, GREATEST, OPTIONAL, \
      "The most memory that it is known to have needed since then, cache apart.") \
    X(JOB_PEAK_CHARGED_BYTES, peak_charged_bytes, BYTES, GREATEST, OPTIONAL, \
      "The kernel's high-water mark for it, cache included.") \
    X(JOB_NODE_MEM_GIB, node_mem_gib, DECIMAL(0, "GiB"), GREATEST, OPTIONAL, \
      "The node's usable memory, rounded down.", .since = 2) \
    X(JOB_NODE_GPUS, node_gpus, UP_TO(64), GREATEST, OPTIONAL, \
      "The node's GPUs, if the job holds any.", .since = 2) \
    X(JOB_GPU_MEM_TOTAL_BYTES, gpu_mem_total_bytes, BYTES, GREATEST, OPTIONAL, \
      "All the memory of its cards.", .since = 2) \
    X(JOB_PEAK_BOUND_BYTES, peak_bound_bytes, BYTES, GREATEST, OPTIONAL, \
      "The most memory that it can have needed since then, files in use included.", .since = 2) \
    X(JOB_REFAULT_BYTES, refault_bytes, BYTES, SUM, OPTIONAL, \
      "Memory and cache that had been evicted, and that it needed again.", .since = 2) \
    X(JOB_DRAINED, drained, UP_TO(1), LEAST, OPTIONAL, \
      "Where closed is 2: 1 if the last reading came after its processes had ended, so that no " \
      "peak is missing.", .since = 2) \
    X(JOB_ENERGY_SCOPE, energy_scope, UP_TO(2), LEAST, OPTIONAL, \
      "What energy_j covers: 0 or absent, processor packages and memory; 1 processor modules; " \
      "2 the whole node. GPUs that are measured by themselves are left out of it.", .since = 2) \
    X(JOB_GPUS_USED, gpus_used, UP_TO(64), GREATEST, OPTIONAL, \
      "Those of its cards on which a kernel ran in the interval.", .since = 2) \
    X(JOB_SOCKETS, sockets, UP_TO(INT64_MAX), NEWEST, OPTIONAL, \
      "The sockets that its CPUs are on: bit N is the package whose id, modulo 61, is N.", \
      .since = 2) \
    X(JOB_SOCKETS_SHARED, sockets_shared, UP_TO(INT64_MAX), NEWEST, OPTIONAL, \
      "Those of them on which another job had CPUs in the interval.", .since = 2) \
    X(JOB_GPU_PART, gpu_part, UP_TO(2), GREATEST, OPTIONAL, \
      "What its GPU figures are of: 0 or absent, whole cards; 1 MIG instances; 2 its own " \
      "processes, on a card that it shares.", .since = 2) \
    X(JOB_GPU_XIDS, gpu_xids, COUNT, SUM, OPTIONAL, \
      "Xid events on its whole cards.", .since = 2) \
    X(JOB_GPU_XID, gpu_xid, UP_TO(9999), NEWEST, OPTIONAL, \
      "The code of one that no program causes.", .since = 2) \
    X(JOB_GPU_ECC_ERRORS, gpu_ecc_errors, COUNT, SUM, OPTIONAL, \
      "Memory errors on its cards that could not be corrected.", .since = 2) \
    X(JOB_GPU_CAPPED_PCT, gpu_capped_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which the power limit throttled its most throttled card.", .since = 2) \
    X(JOB_GPU_SLOWED_PCT, gpu_slowed_pct, PERCENT, MEAN, OPTIONAL, \
      "The same for heat or the power brake.", .since = 2)
/* clang-format on */

enum { JOB_FIELDS(FIELD_CONSTANT) JOB_FIELD_COUNT };

extern const struct kind kind_job;

#endif
