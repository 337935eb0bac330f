/* An attempt's time series, node by node. */
#ifndef GRIDLOG_QUERY_API_JOB_SERIES_H
#define GRIDLOG_QUERY_API_JOB_SERIES_H

#include "lib/analysis/dossier.h"
#include "query/api/reply.h"
#include "query/api/request.h"

/*
 * Puts `series` into an entry, by the request's bucket, hosts, start and end; null if no node
 * measured it. This many attempts share the limit on cells.
 */
MUST_CHECK bool job_series_put(const struct inquiry *inquiry, const struct request *request,
                               const struct dossier *dossier, size_t attempts, json_object *entry,
                               struct error *error);

#endif
