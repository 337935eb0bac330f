/* The doctor's findings, in its reply: each with a remedy, and the worst as the reply's status. */
#ifndef GRIDLOG_ANALYSIS_HEALTH_PROBLEMS_H
#define GRIDLOG_ANALYSIS_HEALTH_PROBLEMS_H

#include "query/api/reply.h"

/* A Nagios plugin's exit statuses. A finding that is OK is a note. */
enum severity { SEVERITY_OK, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_UNKNOWN };

/* Gives the reply its `status` and `problems`. */
void problems_begin(json_object *reply);

/* Returns the problem, which needs a remedy. `cluster` and `hosts`, a host list, may be NULL. */
json_object *problems_add(json_object *reply, enum severity severity, const char *check,
                          const char *cluster, const char *hosts, const char *format, ...)
    PRINTF_LIKE(6, 7);

void problems_remedy(json_object *problem, const char *format, ...) PRINTF_LIKE(2, 3);

enum severity problems_worst(json_object *reply);

/* "s" unless the count is one. */
static inline const char *problems_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
