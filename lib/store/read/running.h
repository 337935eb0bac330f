/* Reads the running jobs and their recent samples, in a few queries however many they are. */
#ifndef GRIDLOG_STORE_READ_RUNNING_H
#define GRIDLOG_STORE_READ_RUNNING_H

#include "lib/store/read/jobs.h"

/* Appends, in no order, the attempts at Slurm jobs that run at `now` and that may be seen. */
void running_read_attempts(struct store *store, int64_t cluster, int64_t now,
                           attempt_rows *attempts);

/* Gets the index of an attempt's id, and one of its hosts. */
typedef void placement_visitor(void *context, size_t which, int64_t host);

/* Visits them in the order of the ids. */
void running_visit_hosts(struct store *store, const id_list *attempts, placement_visitor *visit,
                         void *context);

/* The epoch of the host's newest sample of the last hours, or ABSENT. */
int64_t running_read_epoch(struct store *store, int64_t host, int64_t now);

/* A host's samples with `at` in (after, until]. */
struct host_period {
    int64_t host;
    int64_t after;
    int64_t until;
};

typedef VECTOR(struct host_period) host_periods;

/*
 * Visits the samples of those periods, whatever the choice's own, and perhaps others. If all
 * periods have the same times, each sample comes once, and a host's come oldest first.
 */
void running_visit_samples(struct store *store, const struct sample_choice *choice,
                           host_periods *periods, sample_visitor *visit, void *context);

#endif
