/* Reading a cluster's usage by user or account. */
#ifndef GRIDLOG_STORE_READ_USAGE_H
#define GRIDLOG_STORE_READ_USAGE_H

#include "lib/store/read/grid.h"

enum usage_grouping { USAGE_BY_ACCOUNT, USAGE_BY_USER };

#define USAGE_COLUMNS(X) \
    X(BATCHES, batches) \
    X(WORKUNITS, workunits) \
    X(RESULTS, results) \
    X(RESULTS_INACTIVE, results_inactive) \
    X(RESULTS_UNSENT, results_unsent) \
    X(RESULTS_IN_PROGRESS, results_in_progress) \
    X(RESULTS_DONE, results_done) \
    X(OUTCOMES_SUCCESS, outcomes_success) \
    X(OUTCOMES_FAILED, outcomes_failed) \
    X(OLDEST_UNSENT_SECONDS, oldest_unsent_seconds) \
    X(CORE_SECONDS, core_seconds) \
    X(GPU_SECONDS, gpu_seconds) \
    X(RESULTS_CLAIMED, results_claimed) \
    X(CORE_SECONDS_CLAIMED, core_seconds_claimed)

#define USAGE_CONSTANT(constant, name) USAGE_##constant,
enum usage_column { USAGE_COLUMNS(USAGE_CONSTANT) USAGE_COLUMN_COUNT };

extern const char *const usage_column_names[USAGE_COLUMN_COUNT];

struct usage_group {
    char *key;
    int64_t of[USAGE_COLUMN_COUNT];
};

typedef VECTOR(struct usage_group) usage_groups;

bool usage_has_scheduler(struct store *store, int64_t cluster);

/* As of `now`, ordered by attempts, most first, and then by key. */
void usage_read(struct store *store, int64_t cluster, enum usage_grouping grouping, int64_t now,
                usage_groups *groups);

void usage_free(usage_groups *groups);

#endif
