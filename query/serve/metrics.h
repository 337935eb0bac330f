/* /metrics, in Prometheus's text format. It names no host, user, account or job. */
#ifndef GRIDLOG_QUERY_SERVE_METRICS_H
#define GRIDLOG_QUERY_SERVE_METRICS_H

#include <stdio.h>

#include "query/api/request.h"

/* For a worker that has no store open. */
MUST_CHECK bool metrics_write(const struct request *request, FILE *out, struct error *error);

/* The rest is for the files metrics*.c. What is not known is left out. */

typedef void metrics_section(struct store *store, const struct request *request,
                             const grid_clusters *clusters, FILE *out);

metrics_section metrics_write_use, metrics_write_findings, metrics_write_suspects;

/* From a snapshot of its own. */
MUST_CHECK bool metrics_write_section(metrics_section *write, struct request request, FILE *out,
                                      struct error *error);

struct cached_section {
    const char *name;
    metrics_section *write;
    int64_t period_ms; /* the least time between two readings */
};

/* Writes the newest copy of each, and has those that are due made anew. */
void metrics_cache_write(const struct cached_section *sections, size_t count,
                         const struct request *request, FILE *out);

struct family {
    const char *name, *type, *help;
};

void metrics_put_family(FILE *out, const struct family *family);

/* Up to the last label. More may follow, and then "} VALUE". */
void metrics_begin_sample(FILE *out, const char *name, const char *cluster);
void metrics_put_label(FILE *out, const char *name, const char *value);

#endif
