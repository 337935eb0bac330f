/* The steps of one attempt. */
#ifndef GRIDLOG_QUERY_API_JOB_STEPS_H
#define GRIDLOG_QUERY_API_JOB_STEPS_H

#include "lib/analysis/incarnation.h"
#include "query/api/reply.h"

/* Puts `steps`, with each host's part of each, and `step_totals`, with one entry for each step. */
void job_steps_describe(struct store *store, const incarnations *own, json_object *entry);

/* Whether a batch script has ended in one of them. */
bool job_steps_have_batch(struct store *store, const incarnations *own);

#endif
