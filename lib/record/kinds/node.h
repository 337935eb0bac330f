/* The whole node, once per epoch. */
#ifndef GRIDLOG_RECORD_KINDS_NODE_H
#define GRIDLOG_RECORD_KINDS_NODE_H

#include "lib/record/record.h"

/* The values of a field that says what a figure of power or energy covers. */
enum { ENERGY_OF_PACKAGES, ENERGY_OF_MODULES, ENERGY_OF_NODE };

/* clang-format off */
#define NODE_FIELDS(X) \
    X(NODE_MACHINE, machine, TEXT(64), NONE, OPTIONAL, \
      "The kernel's host name.") \
    X(NODE_EPOCH, epoch, EPOCH, NEWEST, REQUIRED, \
      "The time between samples.") \
    X(NODE_CPU_MODEL, cpu_model, TEXT(48), NONE, OPTIONAL, \
      "The processor's name.") \
    X(NODE_SOCKETS, sockets, COUNT, NEWEST, OPTIONAL, \
      "Processor packages with a CPU online.") \
    X(NODE_CORES, cores, COUNT, NEWEST, OPTIONAL, \
      "Physical cores with a CPU online.") \
    X(NODE_CPUS, cpus, COUNT, NEWEST, OPTIONAL, \
      "Logical CPUs that are online.") \
    X(NODE_NUMA_NODES, numa_nodes, COUNT, NEWEST, OPTIONAL, \
      "NUMA nodes that are online.") \
    X(NODE_CPU_BUSY_PCT, cpu_busy_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of all CPU time that was neither idle, waiting for I/O nor stolen.") \
    X(NODE_CPU_USER_PCT, cpu_user_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of all CPU time in user mode, niced and guest time included.") \
    X(NODE_CPU_SYSTEM_PCT, cpu_system_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of all CPU time in the kernel, apart from interrupts.") \
    X(NODE_CPU_IRQ_PCT, cpu_irq_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of all CPU time in hard and soft interrupts.") \
    X(NODE_CPU_IOWAIT_PCT, cpu_iowait_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of all CPU time that was idle with I/O outstanding.") \
    X(NODE_CPU_STEAL_PCT, cpu_steal_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of all CPU time that a hypervisor gave to others.") \
    X(NODE_SWITCHES_PER_S, switches_per_s, DECIMAL(0, "1/s"), MEAN, OPTIONAL, \
      "Context switches.") \
    X(NODE_INTERRUPTS_PER_S, interrupts_per_s, DECIMAL(0, "1/s"), MEAN, OPTIONAL, \
      "Interrupts.") \
    X(NODE_FORKS, forks, COUNT, SUM, OPTIONAL, \
      "Processes and threads that were created.") \
    X(NODE_LOAD1, load1, DECIMAL(2, "threads"), MEAN, OPTIONAL, \
      "Load average over one minute.") \
    X(NODE_LOAD5, load5, DECIMAL(2, "threads"), MEAN, OPTIONAL, \
      "Load average over five minutes.") \
    X(NODE_LOAD15, load15, DECIMAL(2, "threads"), MEAN, OPTIONAL, \
      "Load average over fifteen minutes.") \
    X(NODE_THREADS_RUNNING, threads_running, COUNT, MEAN, OPTIONAL, \
      "Threads running or waiting for a CPU, apart from the one that took the reading.") \
    X(NODE_THREADS, threads, COUNT, MEAN, OPTIONAL, \
      "All threads, the kernel's included.") \
    X(NODE_MEM_TOTAL_BYTES, mem_total_bytes, BYTES, NEWEST, OPTIONAL, \
      "Usable memory.") \
    X(NODE_MEM_USED_BYTES, mem_used_bytes, BYTES, MEAN, OPTIONAL, \
      "Memory that is not available to new work.") \
    X(NODE_MEM_USED_PCT, mem_used_pct, PERCENT, MEAN, OPTIONAL, \
      "Used memory as a share of usable memory.") \
    X(NODE_MEM_CACHE_BYTES, mem_cache_bytes, BYTES, MEAN, OPTIONAL, \
      "Page cache, buffers and what ZFS's cache can give back, apart from shared memory.") \
    X(NODE_MEM_SHARED_BYTES, mem_shared_bytes, BYTES, MEAN, OPTIONAL, \
      "Shared memory and tmpfs.") \
    X(NODE_SWAP_TOTAL_BYTES, swap_total_bytes, BYTES, NEWEST, OPTIONAL, \
      "Swap space.") \
    X(NODE_SWAP_USED_BYTES, swap_used_bytes, BYTES, MEAN, OPTIONAL, \
      "Swap space in use.") \
    X(NODE_SWAP_IN_BYTES, swap_in_bytes, BYTES, SUM, OPTIONAL, \
      "Read back from swap.") \
    X(NODE_SWAP_OUT_BYTES, swap_out_bytes, BYTES, SUM, OPTIONAL, \
      "Written to swap.") \
    X(NODE_PAGE_FAULTS, page_faults, COUNT, SUM, OPTIONAL, \
      "Page faults of any kind.") \
    X(NODE_MAJOR_FAULTS, major_faults, COUNT, SUM, OPTIONAL, \
      "Page faults that had to wait for storage.") \
    X(NODE_OOM_KILLS, oom_kills, COUNT, SUM, OPTIONAL, \
      "Processes killed for lack of memory, on the node or in a cgroup.") \
    X(NODE_NUMA_USED_MIN_PCT, numa_used_min_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of its memory that is used on the emptiest NUMA node, cache apart.") \
    X(NODE_NUMA_USED_MAX_PCT, numa_used_max_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of its memory that is used on the fullest NUMA node, cache apart.") \
    X(NODE_NUMA_MISS_PCT, numa_miss_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of page allocations that did not get the NUMA node they preferred.") \
    X(NODE_PSI_CPU_PCT, psi_cpu_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which some thread waited for a CPU.") \
    X(NODE_PSI_MEM_PCT, psi_mem_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which some thread was stalled on memory.") \
    X(NODE_PSI_MEM_FULL_PCT, psi_mem_full_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which all working threads were stalled on memory.") \
    X(NODE_PSI_IO_PCT, psi_io_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which some thread was stalled on I/O.") \
    X(NODE_PSI_IO_FULL_PCT, psi_io_full_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which all working threads were stalled on I/O.") \
    X(NODE_NET_RX_BYTES, net_rx_bytes, BYTES, SUM, OPTIONAL, \
      "Received on the node's own network interfaces.") \
    X(NODE_NET_TX_BYTES, net_tx_bytes, BYTES, SUM, OPTIONAL, \
      "Sent on those interfaces.") \
    X(NODE_NET_RX_BYTES_PER_S, net_rx_bytes_per_s, BYTES_PER_S, MEAN, OPTIONAL, \
      "The rate of receiving.") \
    X(NODE_NET_TX_BYTES_PER_S, net_tx_bytes_per_s, BYTES_PER_S, MEAN, OPTIONAL, \
      "The rate of sending.") \
    X(NODE_NET_RX_PACKETS, net_rx_packets, COUNT, SUM, OPTIONAL, \
      "Packets received.") \
    X(NODE_NET_TX_PACKETS, net_tx_packets, COUNT, SUM, OPTIONAL, \
      "Packets sent.") \
    X(NODE_NET_ERRORS, net_errors, COUNT, SUM, OPTIONAL, \
      "Errors in receiving and sending.") \
    X(NODE_NET_DROPS, net_drops, COUNT, SUM, OPTIONAL, \
      "Packets dropped in receiving and sending.") \
    X(NODE_ETH_BYTES, eth_bytes, BYTES, SUM, OPTIONAL, \
      "Received and sent on those interfaces, apart from IP over a fabric.") \
    X(NODE_FABRIC_RX_BYTES, fabric_rx_bytes, BYTES, SUM, OPTIONAL, \
      "Received on the ports of fabric adapters.") \
    X(NODE_FABRIC_TX_BYTES, fabric_tx_bytes, BYTES, SUM, OPTIONAL, \
      "Sent on those ports.") \
    X(NODE_FABRIC_ERRORS, fabric_errors, COUNT, SUM, OPTIONAL, \
      "Errors on those ports.") \
    X(NODE_FS_READ_BYTES, fs_read_bytes, BYTES, SUM, OPTIONAL, \
      "Read from Lustre, GPFS and NFS.") \
    X(NODE_FS_WRITE_BYTES, fs_write_bytes, BYTES, SUM, OPTIONAL, \
      "Written to those file systems.") \
    X(NODE_FS_OPS, fs_ops, COUNT, SUM, OPTIONAL, \
      "Reads, writes and other operations on them.") \
    X(NODE_POWER_W, power_w, DECIMAL(1, "W"), MEAN, OPTIONAL, \
      "Mean power of the processor packages and, where RAPL counts it, their memory.") \
    X(NODE_GPU_BUSY_PCT, gpu_busy_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which a kernel ran, as a mean over the GPUs.") \
    X(NODE_GPU_POWER_W, gpu_power_w, DECIMAL(1, "W"), MEAN, OPTIONAL, \
      "Mean power of all GPUs together.") \
    X(NODE_DISK_READ_BYTES, disk_read_bytes, BYTES, SUM, OPTIONAL, \
      "Read from the node's whole disks.") \
    X(NODE_DISK_WRITE_BYTES, disk_write_bytes, BYTES, SUM, OPTIONAL, \
      "Written to those disks.") \
    X(NODE_DISK_READ_BYTES_PER_S, disk_read_bytes_per_s, BYTES_PER_S, MEAN, OPTIONAL, \
      "The rate of reading.") \
    X(NODE_DISK_WRITE_BYTES_PER_S, disk_write_bytes_per_s, BYTES_PER_S, MEAN, OPTIONAL, \
      "The rate of writing.") \
    X(NODE_DISK_READS, disk_reads, COUNT, SUM, OPTIONAL, \
      "Read requests completed.") \
    X(NODE_DISK_WRITES, disk_writes, COUNT, SUM, OPTIONAL, \
      "Write requests completed.") \
    X(NODE_DISK_BUSY_PCT, disk_busy_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which the busiest disk had a request in flight.") \
    X(NODE_GFLOPS, gflops, DECIMAL(3, "GFLOP/s"), MEAN, OPTIONAL, \
      "Floating-point operations of any width and precision.") \
    X(NODE_VECTOR_PCT, vector_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of those operations that vector instructions did.") \
    X(NODE_IPC, ipc, DECIMAL(2, "1/cycle"), MEAN, OPTIONAL, \
      "Instructions per cycle of a logical CPU.") \
    X(NODE_CLOCK_GHZ, clock_ghz, DECIMAL(2, "GHz"), MEAN, OPTIONAL, \
      "Cycles per second of busy CPU time.") \
    X(NODE_MEM_GB_PER_S, mem_gb_per_s, DECIMAL(3, "GB/s"), MEAN, OPTIONAL, \
      "Traffic to and from memory.") \
    X(NODE_PEAK_GFLOPS, peak_gflops, DECIMAL(1, "GFLOP/s"), NEWEST, OPTIONAL, \
      "The node's peak in double precision, from the config or the processor's model.") \
    X(NODE_PEAK_MEM_GB_PER_S, peak_mem_gb_per_s, DECIMAL(1, "GB/s"), NEWEST, OPTIONAL, \
      "Its peak memory bandwidth, from the config.") \
    X(NODE_COUNTED_PCT, counted_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which the least counted hardware event had a counter.") \
    X(NODE_SUSPENDED_MS, suspended_ms, MS, SUM, OPTIONAL, \
      "Time in which the counters were released for a user's own tool.") \
    X(NODE_JOBS, jobs, COUNT, GREATEST, OPTIONAL, \
      "Slurm jobs that have a cgroup on the node at the end of the interval.") \
    X(NODE_COLLECTOR_CPU_US, collector_cpu_us, US, SUM, OPTIONAL, \
      "CPU time of the collector and its child processes.") \
    X(NODE_COLLECTOR_RSS_BYTES, collector_rss_bytes, BYTES, GREATEST, OPTIONAL, \
      "Resident memory of the collector's main process.") \
    X(NODE_LINES_DROPPED, lines_dropped, COUNT, NEWEST, OPTIONAL, \
      "Lines that the collector has had to drop since it started.") \
    X(NODE_MEM_HUGE_TOTAL_BYTES, mem_huge_total_bytes, BYTES, NEWEST, OPTIONAL, \
      "The pool of huge pages. All of it is in mem_used_bytes.", .since = 2) \
    X(NODE_MEM_HUGE_USED_BYTES, mem_huge_used_bytes, BYTES, MEAN, OPTIONAL, \
      "The part of that pool that programs hold.", .since = 2) \
    X(NODE_METER_POWER_W, meter_power_w, DECIMAL(1, "W"), MEAN, OPTIONAL, \
      "Mean power by a meter outside the processors.", .since = 2) \
    X(NODE_METER_SCOPE, meter_scope, UP_TO(2), LEAST, OPTIONAL, \
      "What that meter covers: 0 the processor packages; 1 their modules, with memory and GPUs; " \
      "2 the whole node.", .since = 2) \
    X(NODE_GPU_FAULTS, gpu_faults, COUNT, SUM, OPTIONAL, \
      "Its GPUs' uncorrected memory errors, and Xid events that no program causes.", .since = 2) \
    X(NODE_GPU_SLOWED_PCT, gpu_slowed_pct, PERCENT, MEAN, OPTIONAL, \
      "Share of the time in which heat or the power brake throttled its worst GPU.", .since = 2)
/* clang-format on */

enum { NODE_FIELDS(FIELD_CONSTANT) NODE_FIELD_COUNT };

extern const struct kind kind_node;

#endif
