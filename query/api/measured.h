/* The totals that the nodes measured of one attempt. */
#ifndef GRIDLOG_QUERY_API_MEASURED_H
#define GRIDLOG_QUERY_API_MEASURED_H

#include "lib/analysis/dossier.h"
#include "query/api/reply.h"

/* Puts `measured`, `hosts`, `steps` and `step_totals` into an entry. */
void measured_describe(struct store *store, const struct dossier *dossier, json_object *entry);

/* The share of the job's node time that lines cover, rounded down to a tenth. */
double measured_coverage_pct(const struct job_stats *facts);

#endif
