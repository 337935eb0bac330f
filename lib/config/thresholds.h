/* The rules' thresholds, the keys of [findings]: X(key, type, default). See gridlog.conf(5). */
#ifndef GRIDLOG_CONFIG_THRESHOLDS_H
#define GRIDLOG_CONFIG_THRESHOLDS_H

#include "lib/config/values.h"

/* clang-format off */
#define THRESHOLDS(X) \
    X(min_run, seconds, "10m") \
    X(min_coverage, percent, "75%") \
    X(cpu_use, percent, "60%") \
    X(idle, percent, "2%") \
    X(imbalance, percent, "25%") \
    X(threads_per_cpu, factor, "1.5") \
    X(clock_ghz, number, "1.5") \
    X(clock_lag, percent, "20%") \
    X(swap, bytes, "256M") \
    X(refault_rate, bytes, "10M") \
    X(memory_pressure, percent, "20%") \
    X(fabric_errors, number, "10") \
    X(ethernet_rate, bytes, "10M") \
    X(memory_use, percent, "50%") \
    X(memory_slack, bytes, "4G") \
    X(memory_per_core, bytes, "2G") \
    X(memory_full, percent, "95%") \
    X(memory_headroom, factor, "1.25") \
    X(growth, percent, "25%") \
    X(growth_size, bytes, "512M") \
    X(time_use, percent, "25%") \
    X(time_slack, seconds, "1h") \
    X(time_headroom, factor, "1.5") \
    X(gpu_use, percent, "25%") \
    X(gpu_throttled, percent, "10%") \
    X(gpu_cores, number, "16") \
    X(gpu_memory_use, percent, "15%") \
    X(gpu_share, percent, "50%") \
    X(spread, percent, "50%") \
    X(working, percent, "20%") \
    X(stall, percent, "20%") \
    X(io_pressure, percent, "20%") \
    X(io_rate, bytes, "50M") \
    X(io_ops, number, "1000") \
    X(bandwidth, percent, "80%") \
    X(vector, percent, "10%") \
    X(core_gflops, number, "0.2") \
    X(storm_jobs, number, "100") \
    X(storm_window, seconds, "1d") \
    X(storm_run, seconds, "2m") \
    X(outlier, factor, "2")
/* clang-format on */

#define THRESHOLD_MEMBER(key, type, default_value) config_type_##type key;

/* In seconds, percent and bytes. */
struct thresholds {
    THRESHOLDS(THRESHOLD_MEMBER)
};

#endif
