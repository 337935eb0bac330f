/* A job's metrics, as JSON. */
#ifndef GRIDLOG_QUERY_API_FIGURES_H
#define GRIDLOG_QUERY_API_FIGURES_H

#include "lib/analysis/job_analysis.h"
#include "query/api/reply.h"

/* `figures`, each with or without its `profile`. */
void figures_put(const struct job_stats *stats, bool with_profiles, json_object *entry);

/* NULL unless nodes measured its memory. */
json_object *figures_describe_memory_need(const struct job_stats *stats,
                                          const struct thresholds *thresholds);

#endif
