/* The keys of `gridlog notify` and gridlog-mail: X(section, key, member, type, default). */
#ifndef GRIDLOG_CONFIG_NOTIFY_KEYS_H
#define GRIDLOG_CONFIG_NOTIFY_KEYS_H

#include "lib/config/by_queue.h"

/* clang-format off */
#define NOTIFY_KEYS(X) \
    X(notify, alerts, alerts, switch, "off") \
    X(notify, digest, digest, digest, "off") \
    X(notify, administrators, administrators, text, NULL) \
    X(notify, pipeline, pipeline, severity, "warning") \
    X(notify, command, command, text, NULL) \
    X(notify, dry_run, dry_run, switch, "off") \
    X(notify, state, state, path, "/var/lib/gridlog-notify") \
    X(notify, sendmail, sendmail, path, "/usr/sbin/sendmail") \
    X(notify, timeout, timeout_ms, interval, "30s") \
    X(notify, from, from, text, NULL) \
    X(notify, domain, domain, text, NULL) \
    X(notify, addresses, addresses, text, NULL) \
    X(notify, help, help, text, NULL) \
    X(notify, text, text, text, NULL) \
    X(notify, alert_text, alert_text, text, NULL) \
    X(notify, exempt_users, exempt_users, text, NULL) \
    X(notify, exempt_accounts, exempt_accounts, text, NULL) \
    X(notify, idle_gpus, idle_gpus, seconds_by_queue, "1h") \
    X(notify, idle_nodes, idle_nodes, seconds_by_queue, "1h") \
    X(notify, stalled, stalled, seconds_by_queue, "30m") \
    X(notify, memory_horizon, memory_horizon, seconds_by_queue, "6h") \
    X(notify, memory_window, memory_window_ms, interval, "20m") \
    X(notify, remind, remind, seconds_by_queue, "off") \
    X(notify, warnings, warnings, count, "2") \
    X(notify, alerts_per_day, alerts_per_day, count, "3") \
    X(notify, digest_core_hours, digest_core_hours, number_by_queue, "500") \
    X(notify, digest_gpu_hours, digest_gpu_hours, number_by_queue, "24") \
    X(notify, report_wait, report_wait_ms, interval, "45s") \
    X(notify, token_file, token_file, text, NULL)
/* clang-format on */

#endif
