/* Lists the columns of a cluster's counters (table `counters`) and state history (`state_history`).
 */
#ifndef GRIDLOG_STORE_DB_GRID_COLUMNS_H
#define GRIDLOG_STORE_DB_GRID_COLUMNS_H

#include "lib/record/record.h"

#define GRID_COUNTERS(X) \
    X(TOTAL_HOSTS, total_hosts) \
    X(ONLINE_HOSTS, online_hosts) \
    X(IDLE_HOSTS, idle_hosts) \
    X(RESULTS_INACTIVE, results_inactive) \
    X(RESULTS_UNSENT, results_unsent) \
    X(RESULTS_IN_PROGRESS, results_in_progress) \
    X(RESULTS_DONE, results_done) \
    X(TOTAL_WORKUNITS, total_workunits) \
    X(TOTAL_BATCHES, total_batches) \
    X(ACTIVE_BATCHES, active_batches) \
    X(OUTCOMES_SUCCESS, outcomes_success) \
    X(OUTCOMES_CLIENT_ERROR, outcomes_client_error) \
    X(OUTCOMES_NO_REPLY, outcomes_no_reply) \
    X(OUTCOMES_WITHDRAWN, outcomes_withdrawn)

/* With what Slurm's running jobs hold. */
#define STORED_COUNTERS(X) \
    GRID_COUNTERS(X) \
    X(ALLOCATED_CORES, allocated_cores) \
    X(ALLOCATED_GPUS, allocated_gpus)

#define GRID_CONSTANT(constant, name) GRID_##constant,
enum grid_counter {
    STORED_COUNTERS(GRID_CONSTANT) STORED_COUNTER_COUNT,
    GRID_COUNTER_COUNT = GRID_ALLOCATED_CORES
};

/* Changes to the counters are stored by millisecond, and summed by each of the other widths. */
static const int64_t counter_widths[] = {1, MINUTE_MS, HOUR_MS, DAY_MS, 32 * DAY_MS};

enum subject_kind { SUBJECT_HOST, SUBJECT_SUBMISSION };

/* The first few are counts. The rest are 1 wherever any interval covers them. */
enum state_level {
    LEVEL_HELD,     /* attempts that the host runs, or that the submission has not finished */
    LEVEL_LISTED,   /* by the scheduler */
    LEVEL_DRAINED,  /* likewise */
    LEVEL_RETIRED,  /* by an administrator */
    LEVEL_ONLINE,   /* heard within its heartbeat timeout */
    LEVEL_KNOWN,    /* heard within a week */
    LEVEL_OCCUPIED, /* its collector sees a job */
    LEVEL_COUNT,
};

#define LEVEL_COLUMNS "held, listed, drained, retired, online, known, occupied"

#endif
