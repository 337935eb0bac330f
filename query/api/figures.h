/* A job's metrics, efficiency and waste, as JSON. */
#ifndef GRIDLOG_QUERY_API_FIGURES_H
#define GRIDLOG_QUERY_API_FIGURES_H

#include "lib/analysis/job_analysis.h"
#include "query/api/reply.h"

/* What every entry of `jobs` and `job` has: shares, waste and the roofline's point. */
void figures_put_brief(const struct job_analysis *analysis, const struct thresholds *thresholds,
                       json_object *entry);

/* `figures`, each with or without its `profile`. */
void figures_put(const struct job_stats *stats, bool with_profiles, json_object *entry);

#endif
