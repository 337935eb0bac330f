/* The stages of a run, each of which plans the notices of one sort that are due. */
#ifndef GRIDLOG_QUERY_NOTIFY_STAGES_H
#define GRIDLOG_QUERY_NOTIFY_STAGES_H

#include "query/notify/notifier.h"

typedef bool stage_function(struct notifier *notifier, struct store *store, struct error *error);

stage_function pipeline_plan, alerts_plan, digests_plan;

/* In place of pipeline_plan, when the store cannot be read. */
void pipeline_plan_store_fault(struct notifier *notifier, const struct error *fault);

#endif
