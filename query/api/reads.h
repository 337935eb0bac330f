/* The reads: each answers a request from one snapshot of the store. See gridlog(1). */
#ifndef GRIDLOG_QUERY_API_READS_H
#define GRIDLOG_QUERY_API_READS_H

#include "lib/store/db/store.h"
#include "query/api/reply.h"
#include "query/api/request.h"

/* NULL if the request is refused. A reply holds only if store_check passes afterwards. */
typedef json_object *read_function(struct store *store, const struct request *request,
                                   struct error *error);

read_function read_summary;
read_function read_series;
read_function read_nodes;
read_function read_usage;
read_function read_jobs;
read_function read_job;
read_function read_waste;
read_function read_hosts;
read_function read_doctor;

#endif
