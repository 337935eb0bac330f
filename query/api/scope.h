/* Which clusters a request is about. */
#ifndef GRIDLOG_QUERY_API_SCOPE_H
#define GRIDLOG_QUERY_API_SCOPE_H

#include "lib/store/read/grid.h"
#include "query/api/reply.h"
#include "query/api/request.h"

/* The named cluster, else all. Free them, also after a failure. */
MUST_CHECK bool scope_all(struct store *store, const struct request *request,
                          grid_clusters *clusters, struct error *error);

/*
 * Begins the reply for the named cluster, else the only one, else the configured one. In a store
 * that has none the id is ABSENT, which reads as a cluster with nothing in it.
 */
json_object *scope_one(struct store *store, const struct request *request, int64_t *cluster,
                       struct error *error);

/* The names in --hosts, sorted. */
struct host_filter {
    bool is_set;
    VECTOR(char *) names;
};

MUST_CHECK bool scope_read_filter(const struct request *request, struct host_filter *filter,
                                  struct error *error);
bool scope_admits(const struct host_filter *filter, const char *host);
void scope_free_filter(struct host_filter *filter);

#endif
