/* gridlog.conf, which every program reads. See gridlog.conf(5). */
#ifndef GRIDLOG_CONFIG_CONFIG_H
#define GRIDLOG_CONFIG_CONFIG_H

#include <stdint.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/config/thresholds.h"

#define CONFIG_DEFAULT_PATH SYSCONFDIR "/gridlog/gridlog.conf"
#define CONFIG_TEXT_SIZE 4096 /* holds any value but a list */
#define CONFIG_MAX_SETTINGS 128

enum { COUNT_BY_CGROUP, COUNT_BY_CPUS };
enum { SUSPEND_YES, SUSPEND_ALONE, SUSPEND_NO };

/* Its texts are never NULL and last as long as the process, so it can be copied and not freed. */
struct config {
    /* [grid] */
    const char *cluster;

    /* [collector] */
    const char *host; /* empty: the kernel's host name up to its first dot */
    int64_t epoch_ms;
    const char *output;
    const char *control;
    const char *publishers;
    const char *disable;
    const char *isolate;
    int64_t awake_ms; /* 0: all the time */
    const char *event_set;
    const char *event_dir; /* empty: the default */
    int count_jobs_by;
    int suspend;
    int64_t peak_mflops; /* these two are 0 if not given */
    int64_t peak_mem_mb_per_s;

    /* [slurm] */
    int64_t period_ms;
    const char *state; /* empty: the poller's default */
    const char *sacct;

    /* [ship] */
    const char *centre;
    bool ships_plain;
    const char *spool;
    int64_t spool_bytes;
    int64_t ship_timeout_ms;
    int64_t rewind_ms;
    const char *raw;

    /* [tls] */
    const char *tls_dir;

    /* [senders] */
    const char *sender_addresses; /* empty: no address check */
    const char *relays;
    const char *controllers;

    /* [store] */
    const char *db;
    int64_t keep_samples_ms; /* INT64_MAX: for ever */
    int64_t keep_rollups_ms;
    int64_t keep_jobs_ms;
    const char *archive;
    const char *server; /* empty: reads open the database */

    /* [serve] */
    struct serve_config {
        const char *listen;
        const char *url;
        const char *stream_port;
        const char *keys;
        const char *web;
        const char *user;
        const char *certificate;
        const char *private_key;
        const char *authority;
        const char *munge_socket;
        const char *proxy_socket;
        const char *proxy_group;
        int64_t request_timeout_ms;
        int64_t token_lifetime_ms;
    } serve;

    /* [access] */
    struct access_config {
        const char *operators;
        const char *administrators;
        const char *coordinators;
        const char *clusters; /* empty: only the centre's own */
    } access;

    struct thresholds findings;

    /* Where each setting came from, for config_blame. */
    const char *path;
    int set_on_line[CONFIG_MAX_SETTINGS];

    /* For each setting, the first faulty line that may have been meant for it, or NULL. */
    const char *fault_of[CONFIG_MAX_SETTINGS];
    const char *first_fault;
    size_t fault_count;
};

/* config_read, config_require and config_warn, in turn. */
MUST_CHECK bool config_load(struct config *config, const char *path, const char *used,
                            struct error *error);

/*
 * Reads the file at path; if that is NULL, the one that GRIDLOG_CONFIG names; else the default
 * file, which alone may be missing. A faulty line sets nothing and does not fail the read, so a
 * setting is safe to use only after config_require. For the main thread only.
 */
MUST_CHECK bool config_read(struct config *config, const char *path, struct error *error);

/*
 * Fails, naming the file, line and key, if a faulty line may have been meant for a setting in
 * `used`: sections and single keys with blanks between, as in "grid collector.host".
 */
MUST_CHECK bool config_require(const struct config *config, const char *used, struct error *error);

/* Logs one message if the file has faults. */
void config_warn(const struct config *config);

typedef void config_fault_visitor(void *context, const char *message);

/* Reads the config's file again, and visits each fault that it has now. For any thread. */
void config_visit_faults(const struct config *config, config_fault_visitor *visit, void *context);

/* Sets one key with the checks that the file gets, for a flag that overrides it. */
MUST_CHECK bool config_set(struct config *config, const char *section, const char *key,
                           const char *value, struct error *error);

/* A copy that lasts as long as the process. Equal texts share one, so reloads cost no memory. */
const char *config_keep_text(const char *text);

/* For a fault that only a value's user can see: adds the file, line and key. Returns false. */
bool config_blame(const struct config *config, const char *section, const char *key,
                  struct error *error);

#endif
