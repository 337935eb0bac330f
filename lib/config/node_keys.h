/* The keys of the collector, poller and shipper: X(section, key, member, type, default). */
#ifndef GRIDLOG_CONFIG_NODE_KEYS_H
#define GRIDLOG_CONFIG_NODE_KEYS_H

/* clang-format off */
#define COLLECTOR_KEYS(X) \
    X(grid, cluster, cluster, name, "default") \
    X(collector, host, host, name, NULL) /* empty: the kernel's host name up to its first dot */ \
    X(collector, epoch, epoch_ms, interval, "60s") \
    X(collector, output, output, output, "syslog") \
    X(collector, control, control, path, "/run/gridlog/control") \
    X(collector, publishers, publishers, text, NULL) \
    X(collector, disable, disable, text, NULL) \
    X(collector, isolate, isolate, text, NULL) \
    X(collector, awake, awake_ms, awake, NULL) /* 0: all the time */ \
    X(collector, event_set, event_set, name, NULL) \
    X(collector, event_dir, event_dir, path, NULL) /* empty: the default folder */ \
    X(collector, count_jobs_by, count_jobs_by, count_by, "cpus") \
    X(collector, suspend, suspend, suspend, "yes") \
    X(collector, peak_gflops, peak_mflops, peak, NULL) \
    X(collector, peak_mem_gb_per_s, peak_mem_mb_per_s, peak, NULL)

#define POLLER_KEYS(X) \
    X(slurm, period, period_ms, interval, "10s") \
    X(slurm, state, state, path, NULL) /* empty: the poller's default */ \
    X(slurm, sacct, sacct, path, "sacct")

#define SHIPPER_KEYS(X) \
    X(ship, centre, centre, path, NULL) \
    X(ship, transport, ships_plain, transport, "tls") \
    X(ship, spool, spool, path, "/var/spool/gridlog") \
    X(ship, spool_size, spool_bytes, spool_size, "384M") \
    X(ship, timeout, ship_timeout_ms, interval, "30s") \
    X(ship, rewind, rewind_ms, interval, "5m") \
    X(ship, raw, raw, path, "/var/log/gridlog/node.log") \
    X(tls, dir, tls_dir, path, SYSCONFDIR "/gridlog/tls")
/* clang-format on */

#endif
