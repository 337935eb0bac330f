/* The doctor's checks of this machine's files. Each adds a member to its reply, and any problem. */
#ifndef GRIDLOG_ANALYSIS_HEALTH_CENTRE_H
#define GRIDLOG_ANALYSIS_HEALTH_CENTRE_H

#include "lib/analysis/health/problems.h"
#include "lib/config/config.h"
#include "lib/store/db/store.h"

/* Each faulty line that the config's file has now. It adds only problems. */
void config_check(json_object *reply, const struct config *config);

/* The room that is left for the store and the archive. */
void space_check(json_object *reply, const char *db, const char *archive);

/* How far the store is behind the archive. */
void backlog_check(json_object *reply, struct store *store, const char *archive, int64_t now);

/* Whether the configured store has the lines of each import and retirement beside the archive. */
void kept_check(json_object *reply, struct store *store, const char *archive);

/* Every certificate in the folder's *.pem files, and those that it has for other machines. */
void certificates_check(json_object *reply, const char *folder, int64_t now);

#endif
