/* struct config and the table of keys, both made from the programs' lists. A new key is one row. */
#ifndef GRIDLOG_CONFIG_KEYS_H
#define GRIDLOG_CONFIG_KEYS_H

#include <stddef.h>

#include "lib/config/centre_keys.h"
#include "lib/config/node_keys.h"
#include "lib/config/notify_keys.h"
#include "lib/config/thresholds.h"

#define TOP_LEVEL_KEYS(X) COLLECTOR_KEYS(X) POLLER_KEYS(X) SHIPPER_KEYS(X) STORE_KEYS(X)
#define KEY_MEMBER(section, key, member, type, ...) config_type_##type member;
#define KEY_BYTE(...) 0,
#define CONFIG_KEY_COUNT \
    sizeof((char[]){TOP_LEVEL_KEYS(KEY_BYTE) SERVE_KEYS(KEY_BYTE) ACCESS_KEYS(KEY_BYTE) \
                        REPORT_KEYS(KEY_BYTE) NOTIFY_KEYS(KEY_BYTE) THRESHOLDS(KEY_BYTE)})

/* Its texts are never NULL and last as long as the process, so it can be copied and not freed. */
struct config {
    TOP_LEVEL_KEYS(KEY_MEMBER)
    struct serve_config {
        SERVE_KEYS(KEY_MEMBER)
    } serve;
    struct access_config {
        ACCESS_KEYS(KEY_MEMBER)
    } access;
    struct report_config {
        REPORT_KEYS(KEY_MEMBER)
    } report;
    struct notify_config {
        NOTIFY_KEYS(KEY_MEMBER)
    } notify;
    struct thresholds findings;

    /* Where each setting came from, for config_blame. */
    const char *path;
    int set_on_line[CONFIG_KEY_COUNT];

    /* For each setting, the first faulty line that may have been meant for it, or NULL. */
    const char *fault_of[CONFIG_KEY_COUNT];
    const char *first_fault;
    size_t fault_count;
};

struct config_key {
    const char *section;
    const char *key;
    size_t offset; /* in struct config */
    bool (*parse)(void *target, const char *value, struct error *error);
    const char *default_value; /* NULL: empty, or 0 */
    bool is_text;
    /* Its default deletes data or admits people, so any line in an unknown section fails it. */
    bool has_risky_default;
};

extern const struct config_key config_keys[CONFIG_KEY_COUNT];

#endif
