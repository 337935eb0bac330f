/*
 * Rolls samples up by hour and by job as they are loaded.
 * Call each function after samples_put; it reorders the samples.
 */
#ifndef GRIDLOG_STORE_WRITE_ROLLUPS_H
#define GRIDLOG_STORE_WRITE_ROLLUPS_H

#include "lib/store/write/writer.h"

/* By host and hour, into KIND_hours, which outlives the samples. */
void rollups_put_hours(struct writer *writer, host_samples *samples);

/* By job, host and incarnation of its cgroup, into the summaries and profiles that reports read. */
void rollups_put_jobs(struct writer *writer, host_samples *samples);

#endif
