/* The keys of the loader and of gridlog: X(section, key, member, type, default). */
#ifndef GRIDLOG_CONFIG_CENTRE_KEYS_H
#define GRIDLOG_CONFIG_CENTRE_KEYS_H

/* clang-format off */
#define STORE_KEYS(X) \
    X(senders, addresses, sender_addresses, path, NULL, RISKY_DEFAULT) /* empty: no check */ \
    X(senders, relays, relays, text, NULL, RISKY_DEFAULT) \
    X(senders, controllers, controllers, text, NULL, RISKY_DEFAULT) \
    X(store, db, db, path, "/var/lib/gridlog/gridlog.db") \
    X(store, keep_samples, keep_samples_ms, retention, "30d", RISKY_DEFAULT) \
    X(store, keep_rollups, keep_rollups_ms, retention, "730d", RISKY_DEFAULT) \
    X(store, keep_jobs, keep_jobs_ms, retention, "forever", RISKY_DEFAULT) \
    X(store, archive, archive, path, "/var/log/gridlog/archive.log") \
    X(store, server, server, path, NULL) /* empty: reads open the database */

#define SERVE_KEYS(X) \
    X(serve, listen, listen, path, "127.0.0.1:9080") \
    X(serve, url, url, path, NULL) \
    X(serve, stream_port, stream_port, path, "9000") \
    X(serve, keys, keys, path, "/var/lib/gridlog-serve") \
    X(serve, web, web, path, NULL) \
    X(serve, user, user, path, "gridlog") \
    X(serve, certificate, certificate, path, NULL) \
    X(serve, private_key, private_key, path, NULL) \
    X(serve, authority, authority, path, NULL) \
    X(serve, munge_socket, munge_socket, path, NULL) \
    X(serve, proxy_socket, proxy_socket, path, NULL) \
    X(serve, proxy_group, proxy_group, path, NULL) \
    X(serve, request_timeout, request_timeout_ms, interval, "10s") \
    X(serve, request_memory, request_memory_bytes, spool_size, "512M") \
    X(serve, token_lifetime, token_lifetime_ms, lifetime, "7d")

#define REPORT_KEYS(X) \
    X(report, applications, applications, path, NULL) /* empty: the default file, if any */ \
    X(report, co2_grams_per_kwh, co2_grams_per_kwh, number, NULL)

#define ACCESS_KEYS(X) \
    X(access, operators, operators, text, NULL, RISKY_DEFAULT) \
    X(access, administrators, administrators, text, NULL, RISKY_DEFAULT) \
    X(access, coordinators, coordinators, text, NULL, RISKY_DEFAULT) \
    X(access, clusters, clusters, text, NULL, RISKY_DEFAULT) /* empty: only the centre's own */
/* clang-format on */

#endif
