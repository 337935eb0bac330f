/* A diagnosis as JSON. */
#ifndef GRIDLOG_QUERY_API_FINDINGS_H
#define GRIDLOG_QUERY_API_FINDINGS_H

#include "lib/analysis/diagnosis.h"
#include "query/api/reply.h"

/* Puts `findings` and `unchecked` into an entry. With NULL both are empty. */
void findings_put(const struct diagnosis *diagnosis, json_object *entry);

#endif
