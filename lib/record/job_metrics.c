#include "lib/record/job_metrics.h"

/* How each type of field is shown. The unit comes last, so that "/s" can follow it. */
#define AS_PERCENT .style = STYLE_PERCENT, .decimals = 1, .unit = "percent"
#define AS_BYTES .style = STYLE_BYTES, .unit = "bytes"
#define AS_BYTES_PER_S AS_BYTES "/s"
#define AS_WATTS .style = STYLE_WATTS, .decimals = 1, .unit = "W"
#define AS_DECIMAL(places, of) .decimals = (places), .unit = of
#define AS_COUNT AS_DECIMAL(3, "")
#define AS_UP_TO(most) AS_COUNT
#define AS_SECONDS AS_DECIMAL(3, "s")
#define AS_MS AS_DECIMAL(3, "ms")
#define AS_US AS_DECIMAL(3, "us")

/* The row of a METRIC field. One that rolls up as a sum is shown as a rate. */
#define KEY_SUM(name) #name "_per_s"
#define KEY_MEAN(name) #name
#define KEY_GREATEST(name) #name
#define RATE_SUM "/s", .amount_key = "total"
#define RATE_MEAN
#define RATE_GREATEST
#define TITLE_METRIC(title, across_nodes) title
#define ACROSS_METRIC(title, across_nodes) ROLLUP_##across_nodes
/* clang-format off */
#define ROW_OF_FIELD(constant, name, type, rollup, need, ...) IF_##need( \
    {KEY_##rollup(name), TITLE_##need, constant, ACROSS_##need, AS_##type RATE_##rollup, \
     .gauge = TITLE_##need, .compared = TITLE_##need, \
     .series = {KEY_##rollup(name), TITLE_##need, SERIES_##constant, constant, 0, 1}},)

const struct job_metric job_metrics[] = {
    {"cpu_pct", "CPU use", STAT_CPU_PCT, ROLLUP_MEAN, AS_PERCENT, .compared = "CPU use"},
    {"cores_busy", "CPUs busy", STAT_CORES_BUSY, ROLLUP_SUM, AS_DECIMAL(2, "CPUs"),
     .series = {"cpus_busy", "CPUS", SERIES_CPU, JOB_CPU_USER_US, JOB_CPU_SYSTEM_US, 1e-6}},
    {"peak_used_bytes", "Peak memory", JOB_PEAK_USED_BYTES, ROLLUP_SUM, AS_BYTES,
     .peak = JOB_MEM_LIMIT_BYTES, .compared = "Peak memory"},
    {"mem_used_bytes", "Memory", JOB_MEM_USED_BYTES, ROLLUP_SUM, AS_BYTES,
     .peak = JOB_MEM_LIMIT_BYTES,
     .series = {"mem_used_bytes", "MEMORY", SERIES_MEMORY, JOB_MEM_USED_BYTES, 0, 1}},
    {"gpu_busy_pct", "GPU busy", JOB_GPU_BUSY_PCT, ROLLUP_MEAN, AS_PERCENT, .compared = "GPU use",
     .series = {"gpu_busy_pct", "GPU", SERIES_GPU, JOB_GPU_BUSY_PCT, 0, 1}},
    {"gpu_mem_bytes", "GPU memory", JOB_GPU_MEM_BYTES, ROLLUP_SUM, AS_BYTES},
    {"gflops", "Arithmetic", JOB_GFLOPS, ROLLUP_SUM, AS_DECIMAL(3, "GFLOP/s"),
     .peak = JOB_PEAK_GFLOPS, .gauge = "Compute", .finding = "unvectorised", .compared = "GFLOP/s",
     .series = {"gflops", "GFLOP/S", SERIES_GFLOPS, JOB_GFLOPS, 0, 1}},
    {"mem_gb_per_s", "Memory traffic", JOB_MEM_GB_PER_S, ROLLUP_SUM, AS_DECIMAL(3, "GB/s"),
     .peak = JOB_PEAK_GB_PER_S, .gauge = "Mem b/w", .finding = "bandwidth_bound",
     .compared = "Memory GB/s",
     .series = {"mem_gb_per_s", "MEM-GB/S", SERIES_BANDWIDTH, JOB_MEM_GB_PER_S, 0, 1}},
    {"vector_pct", "Vectorised", JOB_VECTOR_PCT, ROLLUP_MEAN, AS_PERCENT, .compared = "Vectorised"},
    {"ipc", "Instructions", JOB_IPC, ROLLUP_MEAN, AS_DECIMAL(2, "1/cycle"),
     .compared = "Instr./cycle", .series = {"ipc", "IPC", SERIES_IPC, JOB_IPC, 0, 1}},
    {"clock_ghz", "Clock", JOB_CLOCK_GHZ, ROLLUP_MEAN, AS_DECIMAL(2, "GHz")},
    {"io_bytes_per_s", "I/O", STAT_IO_BYTES_PER_S, ROLLUP_SUM, AS_BYTES_PER_S,
     .amount_key = "bytes", .gauge = "I/O", .compared = "I/O",
     .series = {"io_bytes_per_s", "I/O/S", SERIES_IO, JOB_READ_BYTES, JOB_WRITE_BYTES, 1}},
    {"fabric_bytes_per_s", "Fabric", JOB_FABRIC_BYTES, ROLLUP_SUM, AS_BYTES_PER_S,
     .amount_key = "bytes", .gauge = "Fabric", .compared = "Fabric",
     .series = {"fabric_bytes_per_s", "FABRIC/S", SERIES_FABRIC, JOB_FABRIC_BYTES, 0, 1}},
    {"eth_bytes_per_s", "Ethernet", JOB_ETH_BYTES, ROLLUP_SUM, AS_BYTES_PER_S,
     .amount_key = "bytes"},
    {"power_w", "Power", JOB_ENERGY_J, ROLLUP_SUM, AS_WATTS,
     .amount_key = "joules", .gauge = "Energy", .compared = "Energy",
     .series = {"power_w", "WATTS", SERIES_POWER, JOB_ENERGY_J, 0, 1}},
    {"gpu_power_w", "GPU power", JOB_GPU_ENERGY_J, ROLLUP_SUM, AS_WATTS,
     .amount_key = "joules", .gauge = "GPU draw"},
    JOB_FIELDS(ROW_OF_FIELD)
    {0},
};
/* clang-format on */

const struct job_metric *job_metric_of(enum series_id series)
{
    const struct job_metric *metric = job_metrics;

    while (metric->series.key == NULL || metric->series.id != series)
        metric++;
    return metric;
}
