/*
 * Works out what an attempt adds to the counters, the totals and the state history.
 * When it changes, its old contribution is taken back and the new one is added, so the order of
 * its lines does not matter.
 */
#ifndef GRIDLOG_STORE_WRITE_JOBS_CONTRIBUTIONS_H
#define GRIDLOG_STORE_WRITE_JOBS_CONTRIBUTIONS_H

#include "lib/store/write/jobs/attempts.h"

/* A sign of -1 takes it back. */
void contributions_add(struct writer *writer, const struct attempt_version *version, int64_t sign);

/* The part of that which counts the cores and GPUs of Slurm's jobs. */
void contributions_allocate(struct writer *writer, const struct attempt_row *attempt, int64_t sign);

#endif
