/* The health report that a request asks for, as structs. read_doctor gives it as JSON. */
#ifndef GRIDLOG_QUERY_API_DOCTOR_H
#define GRIDLOG_QUERY_API_DOCTOR_H

#include "lib/analysis/health/health.h"
#include "query/api/request.h"

extern const char *const doctor_status_names[SEVERITY_UNKNOWN];

/* False if a parameter is wrong. Release the report with health_free either way. */
MUST_CHECK bool doctor_check(struct store *store, const struct request *request,
                             struct health *health, struct error *error);

#endif
