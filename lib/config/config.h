/* Reads gridlog.conf(5) by the table of keys, and tells which keys a faulty line may affect. */
#ifndef GRIDLOG_CONFIG_CONFIG_H
#define GRIDLOG_CONFIG_CONFIG_H

#include <stdio.h>

#include "lib/config/keys.h"

#define CONFIG_DEFAULT_PATH SYSCONFDIR "/gridlog/gridlog.conf"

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
